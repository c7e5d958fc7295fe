/** Lets a peer's preload, which lives in its own install, reach the app's copies of the frameworks. */
export const load = (name) => import(name);
export const workload = process.argv[2];
