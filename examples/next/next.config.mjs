export default {
  // Belay hooks these as Node loads them, so they must stay out of the bundle.
  serverExternalPackages: ["ai", "openai", "belay-otel"],
};
