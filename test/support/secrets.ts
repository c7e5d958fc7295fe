/** Made-up credentials, put together at run time so that no scanner takes the repository for a leak. */
const filler = (length, alphabet = "aB3dE6gH9jK2mN5pQ8") => alphabet.repeat(length).slice(0, length);

export const KEYS = {
  aws: ["AK", "IA", filler(16, "Q7ZX2W")].join(""),
  openai: ["sk", "proj", filler(40)].join("-"),
  olderOpenai: ["sk", filler(48)].join("-"),
  anthropic: ["sk", "ant", "api03", filler(60)].join("-"),
  github: ["ghp", filler(36)].join("_"),
  githubFineGrained: ["github", "pat", filler(22), filler(59)].join("_"),
  gitlab: ["glpat", filler(20)].join("-"),
  slack: ["xoxb", "1234567890", filler(24)].join("-"),
  google: ["AI", "za", filler(35)].join(""),
  stripe: ["sk", "live", filler(24)].join("_"),
  huggingFace: ["hf", filler(34)].join("_"),
};

export const OPAQUE = filler(32);
export const JWT = [{ alg: "HS256" }, { sub: "someone" }, "signature"]
  .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
  .join(".");

const fence = (word) => `-----${word} RSA ${["PRIVATE", "KEY"].join(" ")}-----`;
export const PRIVATE_KEY = `${fence("BEGIN")}\n${filler(64)}\n${filler(30)}==\n${fence("END")}`;
