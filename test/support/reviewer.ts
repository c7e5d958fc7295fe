import { serve } from "./http.ts";

const said = (verdict) => ({ role: "assistant", content: JSON.stringify({ verdict }) });

/** What each kind of reviewer answers for a verdict. */
export const ANSWERS = {
  ollama: (verdict) => ({ done: true, done_reason: "stop", message: said(verdict) }),
  openai: (verdict) => ({ choices: [{ finish_reason: "stop", message: said(verdict) }] }),
  laya: (choice) => ({
    choice,
    scores: { benign: 0.05, suspicious: 0.05, malicious: 0.05, [choice]: 0.9 },
    metadata: { engine: "laya_finetuned" },
  }),
};

/** A reviewer on loopback that calls the word POISON malicious, and DOUBT suspicious. */
export async function startReviewer(type) {
  const requests = [];
  const url = await serve((request, raw, response) => {
    const body = JSON.parse(raw);
    const asked = type === "laya" ? body : JSON.parse(body.messages.at(-1).content);
    const text = asked.input ?? asked.untrusted_tool_response;
    requests.push({
      path: request.url,
      authorization: request.headers.authorization,
      body,
      subject: { ...asked, text },
    });
    const verdict = text.includes("POISON") ? "malicious" : text.includes("DOUBT") ? "suspicious" : "benign";
    response.end(JSON.stringify(ANSWERS[type](verdict)));
  });
  return { url, requests };
}
