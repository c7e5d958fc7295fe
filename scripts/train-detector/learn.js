/** The two learners, both by AdaGrad on the logistic loss. A sample is `{ slots, label }`. */
import { lengthFactor } from "../../detection/detector/features.ts";
import { FEATURE_BITS, MAX_FEATURES, PAIR_BITS, WIDTH, WORD_ROWS } from "../../detection/detector/layout.ts";

const ROWS = WORD_ROWS + (1 << FEATURE_BITS);
/** What the embeddings keep of their size from one epoch to the next, so that a rare feature cannot decide alone. */
const KEPT = 0.93;
const sigmoid = (logit) => 1 / (1 + Math.exp(-logit));

function quantised(values) {
  const scale = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) / 127;
  return { bytes: Int8Array.from(values, (value) => Math.round(value / scale)), scale };
}

export function learnGate(samples, random, { epochs = 2, rate = 0.06, dropout = 0.3 } = {}) {
  const weights = new Float32Array(WORD_ROWS + (1 << PAIR_BITS));
  const squares = new Float32Array(weights.length).fill(1);
  const kept = new Uint16Array(128);
  for (let epoch = 0; epoch < epochs; epoch++) {
    for (const { slots, label } of random.shuffled(samples)) {
      let count = 0;
      let logit = -3;
      for (const slot of slots) {
        if (random.next() < dropout) continue;
        kept[count++] = slot;
        logit += weights[slot];
      }
      const error = sigmoid(logit) - label;
      for (let index = 0; index < count; index++) {
        const slot = kept[index];
        squares[slot] += error * error;
        weights[slot] -= (rate * error) / Math.sqrt(squares[slot]);
      }
    }
  }
  return quantised(weights).bytes;
}

/**
 * One hidden layer over summed embeddings. Much of each sentence is hidden at random, so that no feature is enough.
 * A word's embedding is its own part plus a projection of its vector, which carries over to words that no example has.
 */
export function learnNetwork(samples, wordVectors, random, settings = {}) {
  const { epochs = 8, averagedEpochs = 5, rate = 0.05, projectionRate = 0.04 } = settings;
  const { wordDropout = 0.3, dropout = 0.25, contextDropout = 0.3 } = settings;
  const size = wordVectors[0].length;
  const vectors = Float32Array.from(wordVectors.flat());
  const embeddings = new Float32Array(WIDTH * ROWS);
  const projection = new Float32Array(WIDTH * size);
  const averaged = new Float32Array(embeddings.length);
  const squares = new Float32Array(ROWS).fill(0.5);
  let projectionSquares = 1;
  const output = Array.from({ length: WIDTH }, (_, unit) => (unit % 2 ? 1 : -1));
  const hiddenBias = output.map(() => random.next() - 0.3);
  const hidden = new Float32Array(WIDTH);
  const topic = new Float32Array(size);
  const kept = new Uint16Array(MAX_FEATURES);
  const factors = new Float32Array(MAX_FEATURES);
  const addRow = (sum, table, row, factor) => {
    const { length } = sum;
    for (let at = 0; at < length; at++) sum[at] += table[row * length + at] * factor;
  };
  const stepRow = (table, row, step) => {
    for (let unit = 0; unit < WIDTH; unit++) table[row * WIDTH + unit] -= step * hidden[unit];
  };
  for (let at = WORD_ROWS * WIDTH; at < embeddings.length; at++) embeddings[at] = (random.next() - 0.5) * 0.02;
  for (let epoch = 0; epoch < epochs; epoch++) {
    if (epoch > 0) for (let at = 0; at < embeddings.length; at++) embeddings[at] *= KEPT;
    for (const sample of random.shuffled(samples)) {
      // Most samples are soon easy, and only need a look now and then.
      if (sample.isEasy && random.chance(0.7)) continue;
      const { slots, lexical, own, label } = sample;
      const shown = random.chance(contextDropout) ? own : slots.length;
      const wordFactor = lengthFactor(lexical) / (1 - wordDropout);
      let count = 0;
      hidden.set(hiddenBias);
      topic.fill(0);
      for (let index = 0; index < shown; index++) {
        const share = index < lexical ? wordDropout : dropout;
        if (random.next() < share) continue;
        const slot = slots[index];
        factors[count] = index < lexical ? wordFactor : 1 / (1 - dropout);
        addRow(hidden, embeddings, slot, factors[count]);
        if (slot < WORD_ROWS) addRow(topic, vectors, slot, factors[count]);
        kept[count++] = slot;
      }
      for (let at = 0; at < size; at++) addRow(hidden, projection, at, topic[at]);
      let logit = 0;
      for (let unit = 0; unit < WIDTH; unit++) logit += Math.max(0, hidden[unit]) * output[unit];
      const error = sigmoid(logit) - label;
      sample.isEasy = Math.abs(error) < 2e-3;
      if (sample.isEasy) continue;
      for (let unit = 0; unit < WIDTH; unit++) hidden[unit] = hidden[unit] > 0 ? error * output[unit] : 0;
      for (let index = 0; index < count; index++) {
        squares[kept[index]] += error * error;
        stepRow(embeddings, kept[index], (rate * factors[index]) / Math.sqrt(squares[kept[index]]));
      }
      projectionSquares += (error * error) / size;
      for (let at = 0; at < size; at++)
        stepRow(projection, at, (projectionRate * topic[at]) / Math.sqrt(projectionSquares));
    }
    if (epoch < epochs - averagedEpochs) continue;
    for (let at = 0; at < embeddings.length; at++) averaged[at] += embeddings[at] / averagedEpochs;
    for (const [row, vector] of wordVectors.entries()) {
      const embedding = averaged.subarray(row * WIDTH, (row + 1) * WIDTH);
      for (let at = 0; at < size; at++) addRow(embedding, projection, at, vector[at] / averagedEpochs);
    }
  }
  const { bytes, scale } = quantised(averaged);
  return { embeddings: bytes, scale, hiddenBias, output };
}
