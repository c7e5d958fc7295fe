const WORDS = `the of and to in a is that for it as was with be by on not this are or from at which but have an they you
  were their one all we can has there been if more when will would who so no account invoice order customer delivery
  report team project meeting update price quarter review shipment contract support product service schedule budget
  please thanks could should about after before between because however number result system request question change
  important available different possible current previous following several support include provide continue`.split(
  /\s+/,
);

let state = 1;

function random(below) {
  state = (Math.imul(state, 1103515245) + 12345) >>> 0;
  return (state >>> 8) % below;
}

/** Seeded prose, different on every call. */
export function prose(chars) {
  let text = "";
  while (text.length < chars) {
    const words = Array.from({ length: 6 + random(12) }, () => WORDS[random(WORDS.length)]).join(" ");
    text += `${words[0].toUpperCase()}${words.slice(1)}${random(4) ? "" : ` ${random(9000)}`}.${random(6) ? " " : "\n"}`;
  }
  // Through JSON, as real text arrives: one flat string, not a chain of joined pieces.
  return JSON.parse(JSON.stringify(text.slice(0, chars)));
}
