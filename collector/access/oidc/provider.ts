/** The authorization code flow, with PKCE, against one OpenID provider. */
import * as client from "openid-client";
import { ROLES, type Role } from "../roles.ts";
import type { OidcSettings } from "./settings.ts";

const TIMEOUT_SECONDS = 10;

/** What the browser keeps between leaving for the provider and coming back. */
export interface Attempt {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

/** Whom the provider vouched for. */
export interface Account {
  readonly issuer: string;
  readonly subject: string;
  /** Only if the provider has verified it. At many, anyone can type in any address. */
  readonly email: string | undefined;
  /** Of their own choosing, so it proves nothing. */
  readonly nickname: string | undefined;
  /** The highest that their groups give. */
  readonly role: Role | undefined;
}

const textOf = (claim: unknown): string | undefined => (typeof claim === "string" && claim ? claim : undefined);

/** Amazon Cognito sends the flag as text. */
const verifiedEmail = ({ email, email_verified }: Record<string, unknown>): string | undefined =>
  String(email_verified) === "true" && typeof email === "string" ? lowerAscii(email) : undefined;

/** `toLowerCase` would turn the Kelvin sign into a k, and so one address into another. */
export const lowerAscii = (text: string): string => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** In the body where the provider takes it, since providers differ on how they decode the Basic scheme. */
function authenticationWith(secret: string | undefined): client.ClientAuth {
  if (secret === undefined) return client.None();
  return (server, ...request) => {
    const inBody = server.token_endpoint_auth_methods_supported?.includes("client_secret_post");
    return (inBody ? client.ClientSecretPost : client.ClientSecretBasic)(secret)(server, ...request);
  };
}

export class Provider {
  private readonly settings: OidcSettings;
  private discovered: client.Configuration | undefined;

  constructor(settings: OidcSettings) {
    this.settings = settings;
  }

  get host(): string {
    return this.settings.issuer.host;
  }

  async begin(callback: string): Promise<{ url: URL; attempt: Attempt }> {
    const configuration = await this.configuration();
    const attempt = {
      state: client.randomState(),
      nonce: client.randomNonce(),
      verifier: client.randomPKCECodeVerifier(),
    };
    // Some providers give groups only under this scope, and others refuse a scope that they do not know.
    const asksGroups =
      this.settings.grants.length > 0 && configuration.serverMetadata().scopes_supported?.includes("groups");
    const url = client.buildAuthorizationUrl(configuration, {
      redirect_uri: callback,
      scope: `openid email profile${asksGroups ? " groups" : ""}`,
      state: attempt.state,
      nonce: attempt.nonce,
      code_challenge: await client.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: "S256",
    });
    return { url, attempt };
  }

  /** `callback` is the address that the browser came back to, with its query. */
  async finish(callback: URL, { state, nonce, verifier }: Attempt): Promise<Account> {
    const configuration = await this.configuration();
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier, idTokenExpected: true };
    const tokens = await client.authorizationCodeGrant(configuration, callback, checks);
    const token = tokens.claims() as client.IDToken;
    // A provider may give any claim but the subject in either place.
    const profile: Record<string, unknown> = configuration.serverMetadata().userinfo_endpoint
      ? await client.fetchUserInfo(configuration, tokens.access_token, token.sub)
      : {};
    const claims = { ...profile, ...token };
    const { grants, groupsClaim } = this.settings;
    const groups = [token[groupsClaim], profile[groupsClaim]].flat();
    return {
      issuer: token.iss,
      subject: token.sub,
      email: verifiedEmail(token) ?? verifiedEmail(profile),
      nickname: textOf(claims.preferred_username) ?? textOf(claims.name),
      role: ROLES.findLast((role) => grants.some((grant) => grant.role === role && groups.includes(grant.group))),
    };
  }

  /** Read at the first sign-in, so that a provider's outage does not stop a collector from starting. */
  private async configuration(): Promise<client.Configuration> {
    const { issuer, clientId, clientSecret } = this.settings;
    this.discovered ??= await client.discovery(issuer, clientId, undefined, authenticationWith(clientSecret), {
      timeout: TIMEOUT_SECONDS,
      execute: issuer.protocol === "http:" ? [client.allowInsecureRequests] : [],
    });
    return this.discovered;
  }
}
