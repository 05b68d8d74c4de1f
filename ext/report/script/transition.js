// Interpolates the coordinates of the rows between two projections.
"use strict";

/**
 * @typedef {{whitened: Coordinates, affineMap: number[]}} Frame
 *   Uncorrelated coordinates of unit variance, and the five coefficients that invert the whitening.
 */

// Directions closer than this may differ only by the rounding of coordinates.
const MIN_SINE = 0.05;

/** p a + q b. @type {(p: number, a: number[], q: number, b: number[]) => number[]} */
const combineVectors = (p, a, q, b) => a.map((value, i) => p * value + q * b[i]);

/** @param {number[]} values */
const computeMean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** @type {(a: number[], b: number[]) => number} */
const computeMeanProduct = (a, b) => computeMean(a.map((value, i) => value * b[i]));

/** @type {(values: number[]) => [number[], number, number]} */
function standardizeValues(values) {
  const center = computeMean(values);
  const standardDeviation = Math.sqrt(computeMean(values.map((value) => (value - center) ** 2)));
  return [
    values.map((value) => (value - center) / (standardDeviation || 1)),
    center,
    standardDeviation,
  ];
}

/** Gram-Schmidt whitening. @type {(coordinates: Coordinates) => Frame} */
function computeFrame([x, y]) {
  const [u, centerX, sdX] = standardizeValues(x);
  const slope = computeMeanProduct(y, u);
  const [v, centerY, sdY] = standardizeValues(combineVectors(1, y, -slope, u));
  return { whitened: [u, v], affineMap: [centerX, sdX, centerY, slope, sdY] };
}

/** Rotates within the plane. @type {(axes: Coordinates, angle: number) => Coordinates} */
function rotateAxes([u, v], angle) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return [combineVectors(cos, u, sin, v), combineVectors(-sin, u, cos, v)];
}

/**
 * Spherical linear interpolation.
 * @type {(from: number[], to: number[], fraction: number) => number[]}
 */
function interpolateDirection(from, to, fraction) {
  const cos = Math.max(-1, Math.min(1, computeMeanProduct(from, to)));
  const angle = Math.acos(cos);
  const targetWeight = Math.sin(fraction * angle) / Math.max(Math.sin(angle), MIN_SINE);
  return combineVectors(Math.cos(fraction * angle) - cos * targetWeight, from, targetWeight, to);
}

/**
 * The geodesic between two planes, as in a guided tour: the principal directions are
 * interpolated while the plot rotates to its final orientation. The angles are those of
 * the singular value decomposition of a 2 by 2 matrix, taken with rotations only.
 * @type {(from: Frame, to: Frame, fraction: number) => Coordinates}
 */
function interpolateFrames(from, to, fraction) {
  const [[a, b], [c, d]] = from.whitened.map((p) =>
    to.whitened.map((q) => computeMeanProduct(p, q)),
  );
  const [rotationAngle, reflectionAngle] = [Math.atan2(c - b, a + d), Math.atan2(c + b, a - d)];
  const start = rotateAxes(from.whitened, (reflectionAngle + rotationAngle) / 2);
  const end = rotateAxes(to.whitened, (reflectionAngle - rotationAngle) / 2);
  const [u, v] = rotateAxes(
    [
      interpolateDirection(start[0], end[0], fraction),
      interpolateDirection(start[1], end[1], fraction),
    ],
    fraction * rotationAngle - (reflectionAngle + rotationAngle) / 2,
  );
  const [centerX, sdX, centerY, slope, sdY] = combineVectors(
    1 - fraction,
    from.affineMap,
    fraction,
    to.affineMap,
  );
  return [
    u.map((p) => centerX + sdX * p),
    combineVectors(slope, u, sdY, v).map((q) => centerY + q),
  ];
}
