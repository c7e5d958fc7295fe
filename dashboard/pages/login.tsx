import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { SignInFailure } from "../../collector/access/types.ts";
import { onSubmit } from "../components/form.ts";
import { Problem } from "../components/page.tsx";
import { Brand } from "../components/shell.tsx";
import { checkLogin, post } from "../data/api.ts";
import { interrupted, login } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { here, setParams, useParams, withParams } from "../router.ts";
import { useStore } from "../store.ts";

const INTERRUPTIONS = {
  reading: "Your login has expired or was revoked. Log in to go on.",
  action: "Your login has expired or was revoked, so your last action was not done. Log in, and do it again.",
};

const FAILURES: Record<SignInFailure, string> = {
  no_role: "You signed in, but your account has no role here. Ask an admin to add you.",
  denied: "The sign-in was cancelled, or the provider refused it.",
  expired: "That sign-in took too long, or began in another browser. Try again.",
  provider: "The collector could not complete the sign-in with the provider. Its log says why.",
};

export function LoginPage(): VNode {
  const { busy, error, run } = useAction();
  const provider = useStore(login)?.provider;
  const interruption = useStore(interrupted);
  const { sign_in } = useParams();
  const failure = Object.entries(FAILURES).find(([name]) => name === sign_in)?.[1];
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    document.title = "Log in · Belay";
    if (!provider) field.current?.focus();
  }, []);
  async function logIn(body: object): Promise<void> {
    await post("/api/login", body);
    if (sign_in) setParams({ sign_in: null });
    await checkLogin();
  }
  const signIn = (): void => location.assign(withParams("/oidc/login", { next: here({ sign_in: null }) }));
  return (
    <main class="login">
      <Brand />
      <form class="card card-body" onSubmit={onSubmit((body) => run(() => logIn(body)))}>
        <h1>Log in</h1>
        <Problem message={error ?? failure ?? (interruption && INTERRUPTIONS[interruption])} />
        {provider && (
          <button type="button" class="button primary" onClick={signIn}>
            Sign in with {provider}
          </button>
        )}
        <input name="user" value="operator" autocomplete="username" hidden />
        <label class="field">
          Operator token
          <input ref={field} name="token" type="password" autocomplete="current-password" required />
        </label>
        <button type="submit" class={provider ? "button" : "button primary"} aria-disabled={busy}>
          Log in
        </button>
        <p class="muted">
          Use the token that an admin gave you. The first admin's is <code>BELAY_ADMIN_TOKEN</code>, or else in the file
          that <code>belay serve</code> names as it starts.
        </p>
      </form>
    </main>
  );
}
