import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { onTestFinished } from "vitest";

export const CLIENT_SECRET = "a secret, with-marks.~";

/**
 * A real OpenID provider, on another site than the collector's. `accounts` has each person's claims by subject, and may
 * change. It starts to answer once `register` has named the collector.
 */
export async function useProvider(accounts) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const issuer = `http://localhost:${server.address().port}`;

  function register(collectorUrl, { method = "client_secret_basic", ...configuration } = {}) {
    const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
    const redirect_uris = [`${collectorUrl}/oidc/callback`];
    const provider = new Provider(issuer, {
      clients: [
        { client_id: "belay", client_secret: CLIENT_SECRET, redirect_uris, token_endpoint_auth_method: method },
      ],
      claims: { email: ["email", "email_verified"], profile: ["preferred_username"], groups: ["groups"] },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
      jwks: { keys: [key] },
      pkce: { required: () => true },
      ttl: { AccessToken: 60, Grant: 60, IdToken: 60, Interaction: 60, Session: 60 },
      // Its own pages load a font from the internet.
      features: { devInteractions: { enabled: false } },
      ...configuration,
    });
    async function interact(request, response) {
      const { params } = await provider.interactionDetails(request, response);
      const accountId = new URL(request.url, issuer).searchParams.get("account");
      if (accountId === null) {
        response.setHeader("content-type", "text/html");
        return response.end('<link rel="icon" href="data:,"><form><input name="account" aria-label="Account"></form>');
      }
      if (!accounts[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
      const grant = new provider.Grant({ accountId, clientId: params.client_id });
      grant.addOIDCScope(params.scope);
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      return provider.interactionFinished(request, response, result);
    }
    const handle = provider.callback();
    server.on("request", (request, response) =>
      (request.url.startsWith("/interaction/") ? interact : handle)(request, response),
    );
  }

  return { issuer, register, server };
}
