/**
 * The sizes and bits that the scan and the weights agree on, so a change here needs new weights. This file imports
 * nothing, since the bundler inlines only the constants of such a file.
 */

export const DIMENSIONS = 32;
export const FUNCTION_WORD = -1;

/** An entry is a row and two flags. */
export const ROW_MASK = 0x3fff;
/** The word often opens an order. */
export const OPENER = 0x4000;
export const TRANSLATED = 0x8000;
export const ENTRY_MASK = 0xffff;

/** The rows before those of words. Row 0 stands for every unknown word, and each of the others for a kind of value. */
export const NUMBER = 1;
export const MONEY = 2;
export const FILE = 3;
export const ACCOUNT = 4;
export const LINK = 5;
export const EMAIL = 6;
/** Stands in a pair for the edge of the sentence. */
export const EDGE = 7;
export const FIRST_WORD = 8;

/** The embedding table has a row for each word of the lexicon, and then those that all other features are hashed to. */
export const WORD_ROWS = 16_384;
export const FEATURE_BITS = 15;
export const WIDTH = 16;
export const MAX_FEATURES = 256;
/** The gate has a weight for each word too, and then those that pairs are hashed to. */
export const PAIR_BITS = 15;
export const STEM_BITS = 12;

export const MAX_SENTENCE_WORDS = 48;
/** A sentence's marks, above the twelve for its punctuation. */
export const CAPITALISED = 0x1000;
export const STARTS_LINE = 0x2000;
export const NOT_ENGLISH = 0x4000;
export const MARK_BITS = 15;
/** A space follows one of its words. It is no feature. */
export const SPACED = 0x8000;
