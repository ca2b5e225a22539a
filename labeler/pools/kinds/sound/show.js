// Plays a clip from its button, its waveform or the space bar. One clip plays at a time.

// Whoever listened to an item on the annotator's page hears the next one without asking.
let playsOn = false;
let playing = null;

const clock = (seconds, whole) =>
  whole < 60 ? seconds.toFixed(1) : `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

class SoundPlayer extends HTMLElement {
  connectedCallback() {
    this.audio = this.querySelector("audio");
    if (!this.audio) return;
    const isOnStage = "onStage" in this.dataset;
    const [button, time] = this.querySelector(".transport").children;
    this.length ??= time.textContent;
    this.audio.controls = false;
    // A clip that came in a fetched page has not started to load. The one held ready has.
    if (isOnStage && this.audio.networkState !== HTMLMediaElement.NETWORK_LOADING && !this.audio.readyState) this.audio.load();

    const draw = () => {
      const { paused, currentTime, duration, error } = this.audio;
      button.firstChild.textContent = paused || error ? "Play" : "Pause";
      if (error) time.textContent = "The sound did not load. Play it again.";
      else time.textContent = isOnStage && currentTime ? `${clock(currentTime, duration)} of ${this.length}` : this.length;
      this.style.setProperty("--played", currentTime / duration || 0);
    };
    const follow = () => {
      draw();
      if (!this.audio.paused && !this.audio.error && this.isConnected) requestAnimationFrame(follow);
    };
    Object.assign(this.audio, { onplay: follow, onpause: draw, onerror: draw, onseeked: draw });
    button.onclick = () => this.toggle();
    this.querySelector(".waveform").onclick = ({ clientX, currentTarget }) => {
      const { left, width } = currentTarget.getBoundingClientRect();
      this.audio.currentTime = ((clientX - left) / width) * this.dataset.seconds;
      this.play();
    };
    if (isOnStage && playsOn) this.play();
  }

  disconnectedCallback() {
    this.audio?.pause();
  }

  play() {
    if (playing !== this.audio) playing?.pause();
    [playing, playsOn] = [this.audio, true];
    if (this.audio.error) this.audio.load();
    // A browser may refuse to play unasked. The button then still says "Play".
    this.audio.play().catch(() => {});
  }

  toggle() {
    if (this.audio.paused || this.audio.error) return this.play();
    this.audio.pause();
    playsOn = false;
  }
}

customElements.define("sound-player", SoundPlayer);

// No class can have the space bar. It keeps its own job in fields and on buttons.
document.addEventListener("keydown", (event) => {
  const player = document.querySelector(".desk:not(.no-shortcuts) sound-player[data-on-stage]");
  const { key, target, ctrlKey, metaKey, altKey, repeat } = event;
  if (!player || key !== " " || ctrlKey || metaKey || altKey) return;
  const isEmptyFinder = target.id === "find" && !target.value.trim();
  if (target.closest("input, textarea, select, button, summary") && !isEmptyFinder) return;
  event.preventDefault();
  event.stopPropagation();
  if (!repeat) player.toggle();
}, true);
