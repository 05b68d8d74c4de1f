/* The drawing layer. Coordinates are in text columns and lines from the top left, and a backend
 * renders the drawing calls as terminal characters or SVG. Drawing calls return no status: errors
 * are recorded in the pool or the output buffer, and reported by write_output. */
#ifndef PP_PLOT_CANVAS_H
#define PP_PLOT_CANVAS_H

#include "core/data/value.h"
#include "ext/sqlite.h"
#include "ext/text/utf8.h"

typedef struct pp_point {
  double x, y;
} pp_point;

typedef struct pp_box {
  double left, top, right, bottom;
} pp_box;

constexpr int PP_GROUP_SHAPE_COUNT = 12;
constexpr size_t PP_SHADE_COUNT = 5;
constexpr int PP_MAX_ROW_LABELS = 60;

/* Marker shapes, which distinguish rows independently of color. */
typedef enum pp_marker_shape {
  PP_DEFAULT_SHAPE,
  PP_OTHER_SHAPE,
  PP_MISSING_SHAPE,
  PP_FIRST_GROUP_SHAPE, /* the first of PP_GROUP_SHAPE_COUNT */
  PP_FIRST_SHADE_SHAPE =
      PP_FIRST_GROUP_SHAPE + PP_GROUP_SHAPE_COUNT /* the lightest of PP_SHADE_COUNT */
} pp_marker_shape;

constexpr int PP_DISC_SHAPE = PP_FIRST_GROUP_SHAPE;
constexpr int PP_TRIANGLE_SHAPE = PP_FIRST_GROUP_SHAPE + 8;
constexpr int PP_RING_SHAPE = PP_FIRST_GROUP_SHAPE + 7;

typedef struct pp_marker_style {
  uint32_t rgb;
  int shape;
} pp_marker_style;

typedef enum pp_line_style {
  PP_LINE_AXIS,
  PP_LINE_GRID,
  PP_LINE_CURVE,
  PP_LINE_THRESHOLD,
  PP_LINE_AXIS_BREAK,
  PP_LINE_LEADER
} pp_line_style;
typedef enum pp_font { PP_FONT_BODY, PP_FONT_TITLE, PP_FONT_CAPTION, PP_FONT_LABEL } pp_font;

/* The value is the number of half-widths of the text that precede its position. */
typedef enum pp_anchor { PP_ANCHOR_START, PP_ANCHOR_MIDDLE, PP_ANCHOR_END } pp_anchor;

/* One line of valid UTF-8 without control characters: the only text that is passed to a backend. */
typedef struct pp_text_run {
  char text[480];
  double width;
} pp_text_run;

typedef struct pp_canvas pp_canvas;

/* The dimensions of an output format, in columns and lines. */
typedef struct pp_canvas_metrics {
  pp_point pixel_size;    /* the smallest drawable unit: a character or a pixel */
  double aspect_ratio;    /* a column's width, in lines */
  double axis_half_width; /* half the thickness of an axis */
  double line_spacing;    /* extra spacing between lines that contain graphics */
  double title_scale;     /* width of title text relative to body text */
  pp_point margin;        /* left and top margins of a panel, for the y axis labels and title */
  pp_point panel_size;    /* the size of a single panel */
  double min_panel_width; /* for a panel in a grid */
  size_t panels_per_row;  /* full-size panels */
  size_t max_label_count; /* row labels per panel */
  bool has_transparency;  /* markers are alpha-blended, and colors have shades */
} pp_canvas_metrics;

typedef struct pp_canvas_backend {
  double (*measure_character)(uint32_t code_point);
  void (*draw_text)(pp_canvas *canvas, pp_point position, pp_anchor anchor, pp_font font,
                    pp_text_run text_run);
  void (*draw_y_title)(pp_canvas *canvas, pp_box area, pp_text_run title);
  void (*draw_line)(pp_canvas *canvas, pp_point start, pp_point end, pp_line_style line_style);
  /* `size` is 1 for a few points, and smaller for many. */
  void (*draw_marker)(pp_canvas *canvas, pp_point position, pp_marker_style style, double size);
  void (*fill_box)(pp_canvas *canvas, pp_box box, pp_marker_style style);
  /* Writes the whole plot to `output`, and frees memory that the pool does not own. */
  pp_status (*write_output)(pp_canvas *canvas, pp_text_run title, sqlite3_str *output);
} pp_canvas_backend;

/* The first member of each backend's state struct. */
struct pp_canvas {
  const pp_canvas_backend *backend;
  pp_canvas_metrics metrics;
  pp_task *task;
  pp_pool *pool;
  double width, height; /* the height grows as layouts add to the bottom */
};

/* Each returns nullptr on allocation failure. */
pp_canvas *pp_create_terminal_canvas(pp_task *task, pp_pool *pool, bool has_color);
pp_canvas *pp_create_svg_canvas(pp_task *task, pp_pool *pool);

/* Formats with SQLite's locale-independent printf, and truncates the result to `max_width`. */
pp_text_run pp_format_text(const pp_canvas *canvas, double max_width, const char *format, ...);
pp_text_run pp_format_value_text(const pp_canvas *canvas, double max_width, pp_value value);

/* Formats an ISO date, with its time of day only if `scale`, in seconds, is under two days. */
pp_text_run pp_format_date_text(const pp_canvas *canvas, double unix_seconds, double scale);

/* Returns U+2212 (minus sign) if `value` is negative, and otherwise an empty string. */
static inline const char *pp_get_sign_prefix(double value) {
  return value < 0 ? "−" : "";
}

/* Append `text` with markup characters and ASCII control characters escaped, and invalid UTF-8
 * replaced. pp_append_json also adds quotes. */
void pp_append_xml(sqlite3_str *output, const char *text);
void pp_append_json(sqlite3_str *output, const char *text);

/* Appends word-wrapped lines at the bottom of the plot. */
void pp_draw_paragraph(pp_canvas *canvas, pp_font font, const char *format, ...);

#endif
