/** Notes the fields of a value and of all that it holds, and answers with a test of whether any has changed since. */
export function snapshot(root: unknown): () => boolean {
  const fieldsOf = new Map<object, unknown[]>();
  const note = (value: unknown): void => {
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value) || fieldsOf.has(value)) return;
    fieldsOf.set(value, Object.values(value));
  };
  note(root);
  // A Map's iterator also meets what is added on the way.
  for (const fields of fieldsOf.values()) fields.forEach(note);
  return () =>
    [...fieldsOf].some(([object, before]) => {
      const fields = Object.values(object);
      return fields.length !== before.length || fields.some((field, index) => !Object.is(field, before[index]));
    });
}
