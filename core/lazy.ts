/** Makes a value when it is first asked for. Each `require` of a package would resolve its name again, under the hooks. */
export function lazy<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}
