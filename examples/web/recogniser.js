// Runs the pipeline.onnx of `handflow export`. The tracking and the event logic are inside that graph.
import { InferenceSession, Tensor } from "onnxruntime-web";

const ARRAYS = { float32: Float32Array, uint8: Uint8Array };
const scalar = (value) => new Tensor("float32", [value], []);

function zeros({ type, shape }) {
  const sides = shape.map((side) => side ?? 1);
  return new Tensor(type, new ARRAYS[type](sides.reduce((count, side) => count * side, 1)), sides);
}

function rows({ data, dims }, columns) {
  const row = (index) => Object.fromEntries(columns.map((name, column) => [name, data[index * dims[1] + column]]));
  return Array.from({ length: dims[0] }, (_, index) => row(index));
}

/** Follows one video. Let each `push` finish before the next. */
export class Recogniser {
  #session;
  #inputs = {};
  #seconds;

  static async load(folder, sensitivity) {
    const response = await fetch(`${folder}/model.json`);
    if (!response.ok) throw new Error(`There is no ${folder}/model.json. Write it with handflow export.`);
    const model = await response.json();
    if (!model.pipeline) {
      throw new Error(`This model cannot run in a page: ${model.no_pipeline ?? "export it again with a newer handflow"}.`);
    }
    return new Recogniser(model, await InferenceSession.create(`${folder}/${model.pipeline.graph}`), sensitivity);
  }

  constructor(model, session, sensitivity = model.pipeline.sensitivity) {
    this.model = model;
    this.#session = session;
    for (const [name, each] of Object.entries(model.graphs[model.pipeline.graph].inputs)) this.#inputs[name] = zeros(each);
    this.#inputs.sensitivity = scalar(sensitivity);
  }

  /** Takes an ImageData and its time on any clock. Events and hands have the fields that they have in Python. */
  async push({ data, width, height }, seconds) {
    this.#inputs.picture = new Tensor("uint8", data, [height, width, 4]);
    this.#inputs.elapsed = scalar(seconds - (this.#seconds ?? seconds));
    this.#seconds = seconds;
    const outputs = await this.#session.run(this.#inputs);
    for (const name in this.#inputs) this.#inputs[name] = outputs[`next_${name}`] ?? this.#inputs[name];
    const { labels, pipeline } = this.model;
    const events = rows(outputs.events, pipeline.events).map(({ label, score, start, end, hand, x, y }) => ({
      label: labels[label],
      score,
      start: seconds + start,
      end: seconds + end,
      at: seconds,
      hand: hand || null,
      x: x < 0 ? null : x,
      y: y < 0 ? null : y,
    }));
    return { events, hands: rows(outputs.hands, pipeline.hands), outputs };
  }
}
