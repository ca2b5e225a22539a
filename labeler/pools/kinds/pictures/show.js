// Zoom inside the picture's own frame, so that the class buttons stay in reach.

const LEAST_ZOOM = 2.5;

function pan(viewer, { clientX, clientY }) {
  const frame = viewer.getBoundingClientRect();
  const across = clientX === undefined ? 0.5 : (clientX - frame.left) / frame.width;
  const down = clientY === undefined ? 0.5 : (clientY - frame.top) / frame.height;
  viewer.scrollLeft = across * (viewer.scrollWidth - frame.width);
  viewer.scrollTop = down * (viewer.scrollHeight - frame.height);
}

function toggle(viewer, pointer) {
  const { naturalWidth, naturalHeight, width, height } = viewer.firstElementChild;
  const fitted = Math.min(width, (height * naturalWidth) / naturalHeight);
  viewer.style.setProperty("--zoomed-width", `${Math.max(naturalWidth, LEAST_ZOOM * fitted)}px`);
  viewer.classList.toggle("zoomed");
  viewer.focus({ preventScroll: true }); // the arrow keys now move the picture
  pan(viewer, pointer);
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("#zoom, #viewer");
  if (!control) return;
  event.preventDefault();
  toggle(document.getElementById("viewer"), control.id === "viewer" ? event : {});
});
document.addEventListener("pointermove", (event) => {
  const viewer = event.target.closest?.(".zoomed");
  if (viewer && event.pointerType === "mouse") pan(viewer, event);
});
