/**
 * `Array.prototype.map` for the path of every call. The built-in gives another kind of array once its caller is
 * optimised, and V8 then compiles every reader of that array again.
 */
export function mapList<Item, Mapped>(items: readonly Item[], change: (item: Item) => Mapped): Mapped[] {
  const mapped = new Array<Mapped>(items.length);
  for (let index = 0; index < items.length; index++) mapped[index] = change(items[index] as Item);
  return mapped;
}
