// Draws and plays the monitor's own WAV files: 16-bit mono after a header of 44 bytes.

const RATE = 16000;
const samplesOf = (wav) => Float32Array.from(new Int16Array(wav, 44), (value) => value / 32768);

// In place, for a length that is a power of two. Browsers have an FFT only for sound as it plays.
function fourier(real, imaginary) {
  const size = real.length;
  for (let i = 1, j = 0; i < size; i++) {
    let bit = size >> 1;
    for (; j & bit; bit >>= 1) j ^= bit;
    j ^= bit;
    if (i < j) [real[i], real[j], imaginary[i], imaginary[j]] = [real[j], real[i], imaginary[j], imaginary[i]];
  }
  for (let half = 1; half < size; half *= 2) {
    for (let k = 0; k < half; k++) {
      const [cos, sin] = [Math.cos((Math.PI * k) / half), -Math.sin((Math.PI * k) / half)];
      for (let a = k, b = k + half; b < size; a += 2 * half, b += 2 * half) {
        const [x, y] = [cos * real[b] - sin * imaginary[b], sin * real[b] + cos * imaginary[b]];
        real[b] = real[a] - x;
        imaginary[b] = imaginary[a] - y;
        real[a] += x;
        imaginary[a] += y;
      }
    }
  }
}

// Decibels by column, from a window short enough to show formants, with the highs lifted.
function spectra(samples, hop, bins) {
  const length = 128;
  const levels = new Float32Array(Math.ceil(samples.length / hop) * bins);
  const [real, imaginary] = [new Float64Array(2 * bins), new Float64Array(2 * bins)];
  for (let column = 0; column * bins < levels.length; column++) {
    real.fill(0);
    imaginary.fill(0);
    for (let i = 0, at = column * hop + (hop - length) / 2; i < length; i++, at++)
      real[i] = ((samples[at] ?? 0) - 0.95 * (samples[at - 1] ?? 0)) * Math.sin((Math.PI * (i + 0.5)) / length) ** 2;
    fourier(real, imaginary);
    for (let bin = 0; bin < bins; bin++)
      levels[column * bins + bin] = 10 * Math.log10(real[bin] ** 2 + imaginary[bin] ** 2 + 1e-12);
  }
  return levels;
}

function drawSpectrogram(canvas, samples, topHertz) {
  const [hop, bins, decibels] = [samples.length > 5 * RATE ? 64 : 32, 128, 58];
  const shades = [[11, 7, 22], [62, 18, 104], [160, 44, 110], [238, 108, 70], [253, 236, 170]];
  const levels = spectra(samples, hop, bins);
  const top = levels.reduce((most, level) => Math.max(most, level), -60);
  [canvas.width, canvas.height] = [Math.max(levels.length / bins, 1), Math.round((2 * bins * topHertz) / RATE)];
  const image = new ImageData(canvas.width, bins);
  levels.forEach((level, i) => {
    const shade = Math.max(1 + (level - top) / decibels, 0) * (shades.length - 1.001);
    const [low, high] = [shades[Math.floor(shade)], shades[Math.floor(shade) + 1]];
    const at = 4 * ((bins - 1 - (i % bins)) * canvas.width + Math.floor(i / bins));
    for (let part = 0; part < 3; part++) image.data[at + part] = low[part] + (high[part] - low[part]) * (shade % 1);
    image.data[at + 3] = 255;
  });
  canvas.getContext("2d").putImageData(image, 0, canvas.height - bins);
}

const player = { context: null, source: null };

// The button is marked while it plays.
function play(samples, start, end, button) {
  player.context ??= new AudioContext();
  player.source?.stop();
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
  buffer.copyToChannel(samples, 0);
  player.source = new AudioBufferSourceNode(player.context, { buffer });
  button.classList.add("playing");
  player.source.onended = () => button.classList.remove("playing");
  player.source.connect(player.context.destination);
  player.source.start(0, start, end - start);
}
