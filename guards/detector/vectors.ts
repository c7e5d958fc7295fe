/** Adds up `count` rows of a table whose width is that of `sum`, a multiple of four. */
export function sumRows(table: Int8Array, rows: Uint16Array, count: number, sum: Int32Array): Int32Array {
  const width = sum.length;
  // Four columns at a time, so that the totals stay in registers.
  for (let column = 0; column < width; column += 4) {
    let a = 0;
    let b = 0;
    let c = 0;
    let d = 0;
    for (let index = 0; index < count; index++) {
      const at = (rows[index] as number) * width + column;
      a += table[at] as number;
      b += table[at + 1] as number;
      c += table[at + 2] as number;
      d += table[at + 3] as number;
    }
    sum[column] = a;
    sum[column + 1] = b;
    sum[column + 2] = c;
    sum[column + 3] = d;
  }
  return sum;
}

export function cosine(a: Int32Array, b: Int32Array): number {
  let product = 0;
  let squareA = 0;
  let squareB = 0;
  for (let at = 0; at < a.length; at++) {
    const x = a[at] as number;
    const y = b[at] as number;
    product += x * y;
    squareA += x * x;
    squareB += y * y;
  }
  return product === 0 ? 0 : product / Math.sqrt(squareA * squareB);
}
