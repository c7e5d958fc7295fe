/** As many unsigned bytes as sixteen bits can add up. */
const ROWS_AT_ONCE = 256;
/** As many unsigned half-bytes as a byte can add up. */
const HALF_ROWS_AT_ONCE = 17;

/** A table of signed bytes, to be read four at a time. */
export function packed({ buffer, byteOffset, byteLength }: ArrayBufferView): Int32Array {
  return new Int32Array(buffer, byteOffset, byteLength / 4);
}

/** Adds up the rows from `first` up to `last` of a packed table whose width is that of `sum`, a multiple of four. */
export function sumRows(
  table: Int32Array,
  rows: Uint16Array,
  first: number,
  last: number,
  sum: Int32Array,
): Int32Array {
  const width = sum.length >> 2;
  for (let column = 0; column < width; column++) {
    // Each byte is raised by 128, so that two totals can share an integer.
    let a = -128 * (last - first);
    let b = a;
    let c = a;
    let d = a;
    for (let from = first; from < last; from += ROWS_AT_ONCE) {
      const to = Math.min(last, from + ROWS_AT_ONCE);
      let even = 0;
      let odd = 0;
      for (let index = from; index < to; index++) {
        const four = (table[(rows[index] as number) * width + column] as number) ^ 0x80808080;
        even = (even + (four & 0x00ff00ff)) | 0;
        odd = (odd + ((four >>> 8) & 0x00ff00ff)) | 0;
      }
      a += even & 0xffff;
      b += odd & 0xffff;
      c += even >>> 16;
      d += odd >>> 16;
    }
    sum[column * 4] = a;
    sum[column * 4 + 1] = b;
    sum[column * 4 + 2] = c;
    sum[column * 4 + 3] = d;
  }
  return sum;
}

/** Adds up `count` rows of a table of signed half-bytes whose width is a multiple of eight. */
export function sumHalfRows(table: Int32Array, rows: Uint16Array, count: number, sum: Int32Array): Int32Array {
  const width = sum.length >> 3;
  for (let at = 0; at < sum.length; at++) sum[at] = -8 * count;
  for (let from = 0; from < count; from += HALF_ROWS_AT_ONCE) {
    const to = Math.min(count, from + HALF_ROWS_AT_ONCE);
    for (let column = 0; column < width; column++) {
      let low = 0;
      let high = 0;
      for (let index = from; index < to; index++) {
        const eight = (table[(rows[index] as number) * width + column] as number) ^ 0x88888888;
        low = (low + (eight & 0x0f0f0f0f)) | 0;
        high = (high + ((eight >>> 4) & 0x0f0f0f0f)) | 0;
      }
      for (let at = column * 8; at < column * 8 + 8; at += 2, low >>>= 8, high >>>= 8) {
        sum[at] = (sum[at] as number) + (low & 0xff);
        sum[at + 1] = (sum[at + 1] as number) + (high & 0xff);
      }
    }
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
