import { ConfigurationError } from "../../../core/errors.ts";
import { envText } from "../../../core/settings.ts";
import { isLoopback } from "../middleware.ts";
import { ROLES, type Role } from "../roles.ts";

export interface OidcOptions {
  readonly oidcIssuer?: string;
  readonly oidcClientId?: string;
  /** Each is `role=group`. */
  readonly oidcRole?: readonly string[];
  readonly oidcGroupsClaim?: string;
}

export interface OidcSettings {
  readonly issuer: URL;
  readonly clientId: string;
  readonly clientSecret: string | undefined;
  readonly grants: readonly { role: Role; group: string }[];
  readonly groupsClaim: string;
}

function grantOf(text: string): OidcSettings["grants"][number] {
  const [, name = "", group] = text.match(/^\s*(\w+)\s*=\s*(.*\S)\s*$/) ?? [];
  const role = ROLES.find((each) => each === name.toLowerCase());
  if (role && group) return { role, group };
  throw new ConfigurationError(`--oidc-role takes ROLE=GROUP, with a role of ${ROLES.join(", ")}. It got "${text}".`);
}

/** Answers nothing if no provider is named. */
export function oidcSettingsOf(options: OidcOptions): OidcSettings | undefined {
  const { oidcIssuer, oidcClientId: clientId, oidcRole, oidcGroupsClaim } = options;
  if (!(oidcIssuer || clientId || oidcRole || oidcGroupsClaim)) return undefined;
  if (!oidcIssuer || !clientId) throw new ConfigurationError("sign-in needs both --oidc-issuer and --oidc-client-id.");
  // Given the discovery document's own address, openid-client would not check the issuer that it names.
  const issuer = URL.parse(oidcIssuer.replace(/\/\.well-known\/openid-configuration$/, ""));
  if (!issuer || !(issuer.protocol === "https:" || (issuer.protocol === "http:" && isLoopback(issuer.hostname)))) {
    throw new ConfigurationError("--oidc-issuer takes an https address, or an http one on loopback.");
  }
  return {
    issuer,
    clientId,
    clientSecret: envText("BELAY_OIDC_CLIENT_SECRET"),
    grants: (oidcRole ?? []).map(grantOf),
    groupsClaim: oidcGroupsClaim ?? "groups",
  };
}
