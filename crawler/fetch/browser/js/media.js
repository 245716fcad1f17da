// Describes video and audio elements for the capture: what they play, the frame that they show, and their player.
globalThis.mediaElements ??= (() => {
  const MAX_FRAME_WIDTH = 1280;

  function currentFrame(video) {
    const { x, y, width, height } = video.getBoundingClientRect();
    const showsPoster = video.poster && video.paused && !video.currentTime;
    if (!video.videoWidth || video.readyState < video.HAVE_CURRENT_DATA || showsPoster || !width || !height) return {};
    const canvas = document.createElement("canvas");
    canvas.width = Math.min(video.videoWidth, MAX_FRAME_WIDTH);
    canvas.height = (canvas.width * video.videoHeight) / video.videoWidth;
    try {
      canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
      // Below the highest quality, Chromium halves the resolution of the colours, which blurs coloured text and lines.
      return { _image: canvas.toDataURL("image/jpeg", 1) };
    } catch {
      // A script may not read another site's video. `_shoot` asks capture.py for a screenshot of this area instead.
      return window === top ? { _shoot: [x + scrollX, y + scrollY, width, height].join(" ") } : {};
    }
  }

  // A player that a script has built is the outermost element of the video's own size. Returns how many levels above
  // the video it is. Its buttons will do nothing offline, so they must make way for the browser's.
  function playerLevels(video) {
    const { width, height } = video.getBoundingClientRect();
    let levels = 0;
    for (let above = video.parentElement; above && above !== document.body; above = above.parentElement) {
      const box = above.getBoundingClientRect();
      if (box.width > width + 8 || box.height > height + 60) break;
      levels++;
    }
    return levels;
  }

  function attributesOf(element) {
    const isBackground = element.localName === "video" && element.muted && (element.autoplay || !element.paused) && !element.controls;
    // A stream that a script has attached has no address.
    const attributes = { _src: element.srcObject ? "stream:" : element.currentSrc || undefined, _background: isBackground ? "" : null };
    if (element.localName === "audio") return attributes;
    return { ...attributes, ...currentFrame(element), _player: element.controls || isBackground ? null : `${playerLevels(element)}` };
  }

  return { attributesOf };
})();
