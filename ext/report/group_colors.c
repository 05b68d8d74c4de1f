/* Assigns colors across the colorings of a report. Among the colorings that the page opens with,
 * two groups share a color only if they have mostly the same rows, while unused colors remain. */
#include "ext/report/page_internal.h"

/* More than one coloring has, so that classes and clusters can differ. */
constexpr size_t COLOR_COUNT = 16;

/* Each is visible on the light and on the dark background. The first five are Okabe and Ito's. */
static const uint32_t GROUP_COLORS[COLOR_COUNT] = {
    0x1f7fc1, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xa8622b, 0x8463dc, 0x9fb32b,
    0xc4328c, 0x2fcbb8, 0xf2806b, 0x66788f, 0xb59cf0, 0x55803a, 0xc9a58a, 0x1f8a99};
static const pp_marker_style INLIER_STYLE = {0x94a0b0, PP_DISC_SHAPE},
                             OUTLIER_STYLE = {0xe5322d, PP_TRIANGLE_SHAPE};

/* It exceeds one half, so at most one group of a coloring can match a given group. */
constexpr double MIN_JACCARD_INDEX = 0.8;

/* The dark end of a ramp is blended with white by this fraction, for the dark background. */
constexpr double RAMP_LIGHTENING = 0.22;

/* The first group that was given a color. `coloring` is nullptr if the color is unused. */
typedef struct color_owner {
  const pp_coloring *coloring;
  size_t level;
} color_owner;

static size_t count_groups(const pp_coloring *coloring) {
  return coloring->level_count - 2; /* the last levels are those of pooled and missing values */
}

const pp_color_level *pp_find_group_level(const pp_coloring *coloring, pp_value label) {
  size_t level = 0;
  while (level < count_groups(coloring) && pp_compare_values(coloring->levels[level].value, label))
    level++;
  return &coloring->levels[level];
}

/* Returns the level of `coloring` that has mostly the rows of `owner`, or SIZE_MAX. */
static size_t find_matching_level(const pp_page *page, const pp_coloring *coloring,
                                  color_owner owner) {
  double shared_weights[PP_MAX_COLOR_LEVELS] = {};
  for (size_t row = 0; row < page->displayed_rows.count; row++)
    if (owner.coloring->level_indices[row] == owner.level)
      shared_weights[coloring->level_indices[row]] += page->weights ? page->weights[row] : 1;
  for (size_t level = 0; level < count_groups(coloring); level++) {
    double union_weight = coloring->levels[level].total_weight +
                          owner.coloring->levels[owner.level].total_weight - shared_weights[level];
    if (shared_weights[level] > MIN_JACCARD_INDEX * union_weight)
      return level;
  }
  return SIZE_MAX;
}

/* Returns the first color without an owner that is not taken, or else the last that is not taken.
 */
static size_t find_free_color(const color_owner *owners, const bool *is_taken) {
  size_t free_color = 0;
  for (size_t color = 0; color < COLOR_COUNT; color++) {
    if (!is_taken[color] && !owners[color].coloring)
      return color;
    free_color = is_taken[color] ? free_color : color;
  }
  return free_color;
}

static void assign_colors(const pp_page *page, pp_coloring *coloring, color_owner *owners) {
  size_t level_colors[COLOR_COUNT] = {};
  bool is_taken[COLOR_COUNT] = {}, is_matched[COLOR_COUNT] = {};
  for (size_t color = 0; color < COLOR_COUNT; color++) {
    size_t level =
        owners[color].coloring ? find_matching_level(page, coloring, owners[color]) : SIZE_MAX;
    if (level != SIZE_MAX && !is_matched[level]) {
      level_colors[level] = color;
      is_matched[level] = is_taken[color] = true;
    }
  }
  for (size_t level = 0; level < count_groups(coloring); level++) {
    size_t color = is_matched[level] ? level_colors[level] : find_free_color(owners, is_taken);
    is_taken[color] = true;
    if (!owners[color].coloring)
      owners[color] = (color_owner){coloring, level};
    coloring->levels[level].style = (pp_marker_style){
        GROUP_COLORS[color], PP_FIRST_GROUP_SHAPE + (int)color % PP_GROUP_SHAPE_COUNT};
  }
}

static void lighten_ramp(pp_coloring *coloring) {
  size_t step_count = coloring->is_ramp ? PP_RAMP_STEPS : count_groups(coloring);
  for (size_t step = 0; step < step_count; step++) {
    uint32_t *rgb = &coloring->levels[step].style.rgb;
    *rgb =
        pp_blend_colors(*rgb, 0xffffff, RAMP_LIGHTENING * (1 - (double)step / (double)step_count));
  }
}

static void set_outlier_colors(pp_coloring *coloring) {
  for (size_t level = 0; level < count_groups(coloring); level++)
    coloring->levels[level].style =
        *coloring->levels[level].value.bytes == 'y' ? OUTLIER_STYLE : INLIER_STYLE;
}

static void recolor(pp_page *page, size_t coloring_index, color_owner *owners) {
  pp_coloring *coloring = &page->palette.colorings[coloring_index];
  if (coloring_index == page->palette.outlier_coloring)
    set_outlier_colors(coloring);
  else if (coloring->is_ordered)
    lighten_ramp(coloring);
  else
    assign_colors(page, coloring, owners);
}

void pp_assign_group_colors(pp_page *page) {
  const pp_palette *palette = &page->palette;
  size_t initial_colorings[PP_MAX_VIEWS + 3] = {palette->class_coloring, palette->view_colorings[0],
                                                palette->cluster_coloring};
  for (size_t view = 0; view < page->analysis->views.count; view++)
    initial_colorings[3 + view] = palette->view_colorings[view];
  struct {
    color_owner items[COLOR_COUNT];
  } owners = {};
  if (palette->class_coloring ||
      palette->cluster_coloring) /* the default color is like a group's */
    page->palette.colorings[0].levels[0].style.rgb = INLIER_STYLE.rgb;
  bool is_recolored[PP_MAX_COLORINGS] = {true};
  for (size_t i = 0; i < PP_ARRAY_LENGTH(initial_colorings); i++) {
    if (!is_recolored[initial_colorings[i]])
      recolor(page, initial_colorings[i], owners.items);
    is_recolored[initial_colorings[i]] = true;
  }
  for (size_t i = 0; i < palette->count; i++) {
    auto initial_owners = owners; /* the other colorings are shown one at a time */
    if (!is_recolored[i])
      recolor(page, i, initial_owners.items);
  }
}
