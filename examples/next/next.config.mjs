import { withBelay } from "belay-otel/next";

export default withBelay({ output: "standalone" });
