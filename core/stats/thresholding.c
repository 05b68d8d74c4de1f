#include "core/stats/thresholding.h"

#include <math.h>

typedef struct partition {
  size_t threshold_index; /* of the most recent division */
  double within_variance; /* as a fraction of the total */
  double entropy;         /* of the class fractions */
  double gain;
} partition;

/* Updates `best` if dividing the class [start, end) of `parent` gives a larger gain. */
static void divide_class(const double *sorted, size_t count, size_t start, size_t end,
                         size_t min_class_size, double sd, partition parent, partition *best) {
  double size = (double)(end - start), class_fraction = size / (double)count, mean = 0, sum = 0;
  for (size_t i = start; i < end; i++)
    mean += sorted[i] / size;
  for (size_t i = start + 1; i + min_class_size <= end; i++) {
    sum += (sorted[i - 1] - mean) / sd / size;
    double p = (double)(i - start) / size;
    partition child = {i, parent.within_variance - class_fraction * sum * sum / (p * (1 - p)),
                       parent.entropy - class_fraction * (p * log(p) + (1 - p) * log1p(-p))};
    child.gain = -child.entropy - log(fmax(child.within_variance, 1e-9)) / 2;
    if (i - start >= min_class_size && child.gain > best->gain)
      *best = child;
  }
}

void pp_compute_split_gains(const double *sorted, size_t count, size_t min_class_size,
                            double gains[static 2]) {
  double mean = 0, sd = 0;
  for (size_t i = 0; i < count; i++)
    mean += sorted[i] / (double)count;
  for (size_t i = 0; i < count; i++)
    sd = hypot(sd, (sorted[i] - mean) / sqrt((double)count));
  partition two = {.gain = -INFINITY}, three = two;
  divide_class(sorted, count, 0, count, min_class_size, sd, (partition){.within_variance = 1},
               &two);
  if (two.threshold_index > 0) {
    divide_class(sorted, count, 0, two.threshold_index, min_class_size, sd, two, &three);
    divide_class(sorted, count, two.threshold_index, count, min_class_size, sd, two, &three);
  }
  gains[0] = two.gain, gains[1] = three.gain;
}
