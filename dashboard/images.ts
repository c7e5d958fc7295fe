/** Only formats that hold no script, by the Base64 of their first bytes. */
const FORMATS = Object.entries({ png: "iVBORw0KGgo", jpeg: "/9j/", gif: "R0lGOD", webp: "UklGR" });
const ENCODED = /^"?(?:data:image\/[\w+.-]+;base64,)?([\w+/=-]{32,})(\[cut\])?"?$/;

/** An image that a text encodes. Its address is missing where the text was cut short. */
export function imageIn(text: string): { format: string; address?: string } | undefined {
  const [, data = "", cut] = text.match(ENCODED) ?? [];
  const [format] = FORMATS.find(([, start]) => data.startsWith(start)) ?? [];
  // A WAV file starts as WebP does.
  if (!format || (format === "webp" && !data.slice(0, 20).includes("XRUJQ"))) return undefined;
  const standard = data.replaceAll("-", "+").replaceAll("_", "/");
  return { format, address: cut ? undefined : `data:image/${format};base64,${standard}` };
}
