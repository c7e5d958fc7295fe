import { expect, test } from "vitest";
import { bodyOf, heldCall } from "./notice.ts";

test("a held call's notice masks an id that is a secret", () => {
  const session_id = `sk-proj-${"aB3dE6".repeat(8)}`;
  const body = JSON.stringify(bodyOf(heldCall("1", { tool: "pay", user_id: "u_42", session_id }), "http://belay"));
  expect(body).toContain("u_42");
  expect(body).toContain("[REDACTED:");
  expect(body).not.toContain(session_id);
});
