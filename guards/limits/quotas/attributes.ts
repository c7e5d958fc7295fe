/** On the span of a call that met a spent quota. */
export const ATTR_QUOTA_NAME = "belay.quota.name";
export const ATTR_QUOTA_PER = "belay.quota.per";
/** Epoch milliseconds. */
export const ATTR_QUOTA_RESETS = "belay.quota.resets_ms";
