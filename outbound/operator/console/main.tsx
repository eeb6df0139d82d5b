import { render } from "preact";
import { token } from "./api.ts";
import { Login } from "./login.tsx";
import { Shell } from "./shell.tsx";
import "./styles/index.css";

function Console() {
  return token.value === null ? <Login /> : <Shell />;
}

render(<Console />, document.body);
