/** A score of a run, as the conventions for generative AI name it. */
export const EVENT_EVALUATION = "gen_ai.evaluation.result";
export const ATTR_EVALUATION_NAME = "gen_ai.evaluation.name";
export const ATTR_EVALUATION_SCORE = "gen_ai.evaluation.score.value";
export const ATTR_EVALUATION_LABEL = "gen_ai.evaluation.score.label";
export const ATTR_EVALUATION_COMMENT = "gen_ai.evaluation.explanation";
