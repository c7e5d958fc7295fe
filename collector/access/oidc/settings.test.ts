import { expect, test } from "vitest";
import { oidcSettingsOf } from "./settings.ts";

const usual = { oidcIssuer: "https://login.example.com/realms/acme", oidcClientId: "belay" };

test("no group has a role by default, and a group's name may hold any character", () => {
  expect(oidcSettingsOf({})).toBeUndefined();
  expect(oidcSettingsOf(usual).grants).toEqual([]);
  expect(oidcSettingsOf({ ...usual, oidcRole: ["Admin=cn=ops, dc=acme"] }).grants).toEqual([
    { role: "admin", group: "cn=ops, dc=acme" },
  ]);
});

test("the address of the discovery document stands for its issuer", () => {
  const oidcIssuer = `${usual.oidcIssuer}/.well-known/openid-configuration`;
  expect(oidcSettingsOf({ ...usual, oidcIssuer }).issuer.href).toBe(usual.oidcIssuer);
});

test.for([
  [{ oidcRole: ["admin=ops"] }, "needs both"],
  [{ ...usual, oidcIssuer: "http://login.example.com" }, "https"],
  [{ ...usual, oidcIssuer: "login.example.com" }, "https"],
  [{ ...usual, oidcRole: ["owner=ops"] }, "ROLE=GROUP"],
  [{ ...usual, oidcRole: ["admin="] }, "ROLE=GROUP"],
])("%j is refused", ([options, message]) => {
  expect(() => oidcSettingsOf(options)).toThrow(message);
});
