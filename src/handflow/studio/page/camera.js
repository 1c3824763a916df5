// The webcam. Frames are sent as the camera took them; only the preview is mirrored.

import { $ } from "./dom.js";
import { announce, isClear, on, send, state } from "./server.js";

const LONGEST_SIDE = 480;
const TROUBLES = {
  NotAllowedError: ["The camera was refused", "Allow it in your browser's site settings, beside the address."],
  NotFoundError: ["No camera was found", "Plug one in."],
  NotReadableError: ["The camera is busy", "Close the other program that is using it."],
  ended: ["The camera was disconnected", "Plug it in again."],
};

const video = $("video");
const canvas = document.createElement("canvas");
const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
let opening = false;

export const camera = { live: false, sentAt: new Map() };
const isWanted = () => ["try", "record"].includes(state.tab);

function setLive(live, [title, advice] = ["Waiting for the camera", "Allow it when your browser asks."], failed = false) {
  camera.live = live;
  $("no-camera").hidden = live;
  $("no-camera-title").textContent = title;
  $("no-camera-text").textContent = failed ? `${advice} You can still add videos and sketches in Record.` : advice;
  $("retry-camera").hidden = !failed;
  announce("camera");
}

// The camera is on only while its picture is shown.
async function follow() {
  if (!isWanted()) {
    video.srcObject?.getTracks().forEach((track) => track.stop());
    return setLive(false);
  }
  if (camera.live || opening) return;
  opening = true;
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 640, frameRate: 30 } });
    video.srcObject.getVideoTracks()[0].onended = () => setLive(false, TROUBLES.ended, true);
    await video.play();
    setLive(true);
  } catch (error) {
    setLive(false, TROUBLES[error.name] ?? ["The camera does not work", error.message], true);
  }
  opening = false;
  if (!isWanted()) follow();
}

function sendFrame(now, { captureTime = now }) {
  video.requestVideoFrameCallback(sendFrame);
  if (!camera.live || !isClear()) return;
  const scale = Math.min(1, LONGEST_SIDE / Math.max(video.videoWidth, video.videoHeight));
  const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const seconds = captureTime / 1000;
  if (camera.sentAt.size > 60) camera.sentAt.delete(camera.sentAt.keys().next().value);
  camera.sentAt.set(seconds, performance.now());
  context.drawImage(video, 0, 0, width, height);
  // toBlob would wait until the page is idle.
  send({ type: "frame", seconds, jpeg: canvas.toDataURL("image/jpeg", 0.85).split(",")[1] });
}

video.requestVideoFrameCallback(sendFrame);
on("tab", follow);
$("retry-camera").onclick = follow;
navigator.mediaDevices?.addEventListener("devicechange", follow);
