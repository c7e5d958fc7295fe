import { expect, test } from "vitest";
import { ContentRecorder } from "./recorder.ts";
import { captureJson } from "./value.ts";

test("a long text inside a value is recorded the same when it comes from the cache", () => {
  const body = `${"An ordinary sentence. ".repeat(40)}DB_PASSWORD=hunter2hunter2 "quoted"`;
  const value = () => ({ body, password: body, rows: [`${body} and more`.repeat(3)] });
  const recorder = new ContentRecorder(2000);
  const expected = captureJson(value(), 2000);
  expect([recorder.value(value()), recorder.value(value())]).toEqual([expected, expected]);
  expect(expected).not.toContain("hunter2");
  expect(JSON.parse(expected)).toMatchObject({ password: "[REDACTED]", rows: [expect.stringMatching(/\[cut]$/)] });
});
