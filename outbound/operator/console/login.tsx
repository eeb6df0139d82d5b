import { useState } from "preact/hooks";
import { ApiError, read, setToken } from "./api.ts";
import logo from "./logo.svg";
import { Failure } from "./parts/notice.tsx";
import { useTask } from "./parts/task.ts";

export function Login() {
  const [entered, setEntered] = useState("");
  const signIn = useTask(async () => {
    const candidate = entered.trim();
    if (/[^ -~]/.test(candidate)) throw new Error("That is not a token: it has characters outside ASCII.");
    await read("/status", candidate).catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      if (error.code === "unauthorized") throw new Error("That is not this node’s admin token, or the node has none.");
      if (error.code === "forbidden") throw new Error("That token cannot open the console. Use the admin token.");
      // With the database down the token was still accepted, and the console can show the outage.
      if (error.code !== "databaseUnavailable") throw error;
    });
    setToken(candidate);
  });

  return (
    <main class="login">
      <form class="panel" onSubmit={signIn.run}>
        <img src={logo} alt="" width="40" height="40" />
        <header>
          <h1>Sign in to memql-outbound</h1>
          <p>
            Use this node’s <code>MEMQL_ADMIN_TOKEN</code>. It is forgotten when you close the tab.
          </p>
        </header>
        <label class="field">
          Admin token
          <input
            type="password"
            autocomplete="current-password"
            required
            autofocus
            value={entered}
            onInput={(event) => setEntered(event.currentTarget.value)}
          />
        </label>
        <Failure message={signIn.error} />
        <button type="submit" class="button primary" disabled={signIn.busy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
