export const MAX_DEPTH = 128;

/** A value that is too much to check. The message names the limit, and holds nothing of the value. */
export class LimitError extends Error {
  override readonly name = "LimitError";
}

export function checkDepth(depth: number): void {
  if (depth >= MAX_DEPTH) throw new LimitError(`the content is past the depth limit of ${MAX_DEPTH} levels`);
}
