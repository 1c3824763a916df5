// Shows the gestures and hands that the model in ./model finds in the webcam's picture.
const SHOWN_EVENTS = 20;
const element = (selector) => document.querySelector(selector);

/** Frames that come while the last one is being read are dropped, so a slow machine never falls behind. */
async function* framesOf(video, longestSide) {
  const canvas = new OffscreenCanvas(1, 1);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  for (;;) {
    const seconds = await new Promise((resolve) =>
      video.requestVideoFrameCallback((now, frame) => resolve((frame.captureTime ?? now) / 1000)),
    );
    const scale = Math.min(1, longestSide / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.drawImage(video, 0, 0, width, height);
    yield [context.getImageData(0, 0, width, height), seconds];
  }
}

function ring({ x, y, size }) {
  const shown = document.createElement("div");
  Object.assign(shown.style, { left: `${100 * x}%`, top: `${100 * y}%`, height: `${200 * size}%` });
  return shown;
}

function showEvent({ label }) {
  const list = element("#events");
  list.prepend(Object.assign(document.createElement("li"), { textContent: label }));
  list.children[SHOWN_EVENTS]?.remove();
}

async function run() {
  const { Recogniser } = await import("./recogniser.js").catch(() => {
    throw new Error("onnxruntime-web did not load. Run npm install in this page's folder.");
  });
  const recogniser = await Recogniser.load("./model");
  const { labels, pipeline } = recogniser.model;
  element("#labels").textContent = `Try: ${labels.slice(1).join(", ")}`;
  if (!navigator.mediaDevices) throw new Error("A browser gives its camera only to a page on localhost or HTTPS.");
  const video = element("video");
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
    throw new Error(`The camera did not open: ${error.message}`);
  });
  element("#status").textContent = "Watching. The picture stays in this page.";
  for await (const [picture, seconds] of framesOf(video, pipeline.longest_side)) {
    const { events, hands } = await recogniser.push(picture, seconds);
    events.forEach(showEvent);
    element("#hands").replaceChildren(...hands.map(ring));
  }
}

run().catch((error) => (element("#status").textContent = error.message ?? error));
