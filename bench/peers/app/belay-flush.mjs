globalThis.flushSpans = async () => (await import(process.env.BENCH_BELAY)).flush();
