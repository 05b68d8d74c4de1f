/* The SVG backend. It uses no identifiers or style sheets, so several plots can be embedded in one
 * page. */
#include "ext/plot/canvas.h"

#include <math.h>
#include <string.h>

constexpr size_t COLUMN_WIDTH = 7;
constexpr size_t LINE_HEIGHT = 16;
constexpr int MARGIN = 16; /* pixels */

typedef struct marker_path {
  const char *commands; /* SVG path commands, one per offset; nullptr means a circle */
  pp_point offsets[4];  /* in radii, starting from the center */
} marker_path;

static const marker_path CIRCLE = {nullptr};
static const marker_path TRIANGLE = {"mllz", {{0, -1.35}, {1.25, 2.2}, {-2.5, 0}}};
static const marker_path INVERTED_TRIANGLE = {"mllz", {{0, 1.35}, {1.25, -2.2}, {-2.5, 0}}};
static const marker_path SQUARE = {"mlllz", {{-0.88, -0.88}, {1.76, 0}, {0, 1.76}, {-1.76, 0}}};
static const marker_path DIAMOND = {"mlllz",
                                    {{0, -1.25}, {1.25, 1.25}, {-1.25, 1.25}, {-1.25, -1.25}}};
static const marker_path PLUS = {"mlml", {{-1.2, 0}, {2.4, 0}, {-1.2, -1.2}, {0, 2.4}}};
static const marker_path CROSS = {"mlml", {{-0.9, -0.9}, {1.8, 1.8}, {0, -1.8}, {-1.8, 1.8}}};

/* Indexed by pp_marker_shape, excluding the shades, which use the default shape. */
static const struct {
  const marker_path *outline;
  bool is_hollow;
} SHAPES[PP_FIRST_SHADE_SHAPE] = {{&CIRCLE},
                                  {&CIRCLE},
                                  {&CROSS, true},
                                  {&CIRCLE},
                                  {&TRIANGLE},
                                  {&SQUARE},
                                  {&DIAMOND},
                                  {&INVERTED_TRIANGLE},
                                  {&PLUS, true},
                                  {&CROSS, true},
                                  {&CIRCLE, true},
                                  {&TRIANGLE, true},
                                  {&SQUARE, true},
                                  {&DIAMOND, true},
                                  {&INVERTED_TRIANGLE, true}};

static const char *const LINE_STYLES[] = {
    [PP_LINE_AXIS] = "stroke=\"#555\" stroke-linecap=\"square\"",
    [PP_LINE_GRID] = "stroke=\"#ebebeb\"",
    [PP_LINE_CURVE] = "stroke=\"#222\" stroke-width=\"1.2\" stroke-linejoin=\"round\"",
    [PP_LINE_THRESHOLD] = "stroke=\"#d55e00\" stroke-width=\"1.8\" stroke-dasharray=\"5 3\"",
    [PP_LINE_AXIS_BREAK] = "stroke=\"#888\" stroke-dasharray=\"3 3\"",
    [PP_LINE_LEADER] = "stroke=\"#555\" stroke-width=\"0.7\""};

static const char *const FONTS[] = {[PP_FONT_BODY] = "",
                                    [PP_FONT_TITLE] = " font-size=\"16\" font-weight=\"bold\"",
                                    [PP_FONT_CAPTION] = " font-size=\"12\" fill=\"#555\"",
                                    [PP_FONT_LABEL] = " font-size=\"12\""};

typedef struct svg_canvas {
  pp_canvas canvas;
  sqlite3_str *body;
  char opening_tag[160]; /* consecutive drawing calls with one style share an element */
  const char *closing_tag;
  pp_point current_point; /* the end of the last line in this element */
} svg_canvas;

/* Rounds `pixels` to one decimal, so that %g prints few digits. */
static double round_to_tenth(double pixels) {
  return round(10 * pixels) / 10 + 0.0;
}

static pp_point convert_to_pixels(pp_point point) {
  return (pp_point){round_to_tenth(MARGIN + COLUMN_WIDTH * point.x),
                    round_to_tenth(MARGIN + LINE_HEIGHT * point.y)};
}

static sqlite3_str *begin_element(pp_canvas *canvas, const char *closing_tag, const char *format,
                                  ...) {
  svg_canvas *self = (svg_canvas *)canvas;
  char opening_tag[sizeof self->opening_tag] = "";
  va_list arguments;
  va_start(arguments, format);
  sqlite3_vsnprintf(sizeof opening_tag, opening_tag, format, arguments);
  va_end(arguments);
  if (strcmp(opening_tag, self->opening_tag) != 0) {
    sqlite3_str_appendf(self->body, "%s%s", self->closing_tag, opening_tag);
    memcpy(self->opening_tag, opening_tag, sizeof opening_tag);
    self->closing_tag = closing_tag;
    self->current_point = (pp_point){NAN, NAN};
  }
  return self->body;
}

/* Returns the width in columns: between those of Helvetica and of its fallback, DejaVu Sans. */
static double measure_character(uint32_t code_point) {
  if (code_point >= 0x80)
    return pp_get_display_width(code_point) * (code_point == U'…' ? 1.8 : 1.3);
  if (strchr(" !'(),-./:;I[]fijlrt|", (int)code_point))
    return 0.62;
  if (strchr("%+<=>@MWmw", (int)code_point))
    return 1.6;
  return code_point >= 'A' && code_point <= 'Z' ? 1.3 : 1.1;
}

static void append_text_element(pp_canvas *canvas, pp_point pixel, pp_anchor anchor,
                                const char *style, const char *text) {
  static const char *const ANCHORS[] = {"", " text-anchor=\"middle\"", " text-anchor=\"end\""};
  sqlite3_str *body = begin_element(canvas, "", "");
  sqlite3_str_appendf(body, "<text x=\"%g\" y=\"%g\"%s%s>", pixel.x, pixel.y + 4, ANCHORS[anchor],
                      style);
  pp_append_xml(body, text);
  sqlite3_str_appendall(body, "</text>\n");
}

static void draw_text(pp_canvas *canvas, pp_point position, pp_anchor anchor, pp_font font,
                      pp_text_run text_run) {
  static const char TEXT_OUTLINE_STYLE[] =
      " font-size=\"12\" stroke=\"#fff\" stroke-width=\"3\" "
      "stroke-linejoin=\"round\" opacity=\"0.8\" aria-hidden=\"true\"";
  if (font == PP_FONT_LABEL)
    append_text_element(canvas, convert_to_pixels(position), anchor, TEXT_OUTLINE_STYLE,
                        text_run.text);
  append_text_element(canvas, convert_to_pixels(position), anchor, FONTS[font], text_run.text);
}

static void draw_y_title(pp_canvas *canvas, pp_box area, pp_text_run title) {
  pp_point position = convert_to_pixels(
      (pp_point){area.left - canvas->metrics.margin.x + 1.5, (area.top + area.bottom) / 2});
  append_text_element(canvas, (pp_point){-position.y, position.x}, PP_ANCHOR_MIDDLE,
                      " transform=\"rotate(-90)\"", title.text);
}

static void draw_line(pp_canvas *canvas, pp_point start, pp_point end, pp_line_style line_style) {
  svg_canvas *self = (svg_canvas *)canvas;
  sqlite3_str *body =
      begin_element(canvas, "\"/>\n", "<path fill=\"none\" %s d=\"", LINE_STYLES[line_style]);
  start = convert_to_pixels(start);
  end = convert_to_pixels(end);
  if (line_style == PP_LINE_AXIS || line_style == PP_LINE_GRID ||
      line_style == PP_LINE_AXIS_BREAK) { /* align to pixel centers */
    start = (pp_point){floor(start.x) + 0.5, floor(start.y) + 0.5};
    end = (pp_point){floor(end.x) + 0.5, floor(end.y) + 0.5};
  }
  if (line_style == PP_LINE_LEADER) /* start outside the marker */
    start = (pp_point){start.x + 0.4 * (end.x - start.x), start.y + 0.4 * (end.y - start.y)};
  if (start.x != self->current_point.x || start.y != self->current_point.y)
    sqlite3_str_appendf(body, "M%g %g", start.x, start.y);
  sqlite3_str_appendf(body, "L%g %g", end.x, end.y);
  self->current_point = end;
}

/* Each marker is a separate element, so that overlapping markers are alpha-blended. */
static void draw_marker(pp_canvas *canvas, pp_point position, pp_marker_style style, double size) {
  int shape = style.shape < PP_FIRST_SHADE_SHAPE ? style.shape : PP_DEFAULT_SHAPE;
  double radius = 3.8 * size, opacity = fmin(1, 0.4 + 0.55 * size);
  sqlite3_str *body = begin_element(
      canvas, "</g>\n",
      SHAPES[shape].is_hollow
          ? "<g stroke=\"#%06x\" stroke-opacity=\"%.2g\" stroke-width=\"%.2g\" fill=\"none\">"
          : "<g fill=\"#%06x\" fill-opacity=\"%.2g\">",
      style.rgb, opacity, 0.4 + size);
  const marker_path *path = SHAPES[shape].outline;
  position = convert_to_pixels(position);
  if (!path->commands) {
    sqlite3_str_appendf(body, "<circle cx=\"%g\" cy=\"%g\" r=\"%g\"/>", position.x, position.y,
                        round_to_tenth(radius));
    return;
  }
  sqlite3_str_appendall(body, "<path d=\"");
  for (size_t i = 0; path->commands[i]; i++, position = (pp_point){})
    if (path->commands[i] == 'z')
      sqlite3_str_appendall(body, "z");
    else
      sqlite3_str_appendf(body, "%c%g %g", path->commands[i],
                          round_to_tenth(position.x + radius * path->offsets[i].x),
                          round_to_tenth(position.y + radius * path->offsets[i].y));
  sqlite3_str_appendall(body, "\"/>");
}

static void fill_box(pp_canvas *canvas, pp_box box, pp_marker_style style) {
  pp_point start = convert_to_pixels((pp_point){box.left, box.top});
  pp_point end = convert_to_pixels((pp_point){box.right, box.bottom});
  sqlite3_str *body = begin_element(
      canvas, "\"/>\n", "<path fill=\"#%06x\" shape-rendering=\"crispEdges\" d=\"", style.rgb);
  double width = round_to_tenth(end.x - start.x);
  sqlite3_str_appendf(body, "M%g %gh%gv%gh%gz", start.x, start.y, width,
                      round_to_tenth(end.y - start.y), -width);
}

static pp_status write_output(pp_canvas *canvas, pp_text_run title, sqlite3_str *output) {
  sqlite3_str *body = begin_element(canvas, "", "");
  double width = ceil(2 * MARGIN + COLUMN_WIDTH * canvas->width);
  double height = ceil(2 * MARGIN + LINE_HEIGHT * canvas->height);
  sqlite3_str_appendf(output,
                      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%g\" height=\"%g\" "
                      "viewBox=\"0 0 %g %g\" role=\"img\" font-size=\"13\" fill=\"#222\" "
                      "font-family=\"Helvetica, Arial, sans-serif\">\n<title>",
                      width, height, width, height);
  pp_append_xml(output, title.text);
  sqlite3_str_appendf(output,
                      "</title>\n<rect width=\"%g\" height=\"%g\" fill=\"#fff\"/>\n%s</svg>\n",
                      width, height, sqlite3_str_value(body));
  bool is_complete = sqlite3_str_errcode(body) == SQLITE_OK;
  sqlite3_free(sqlite3_str_finish(body));
  return is_complete ? pp_check_allocations(canvas->pool) : PP_NO_MEMORY;
}

static const pp_canvas_backend SVG_BACKEND = {measure_character, draw_text, draw_y_title, draw_line,
                                              draw_marker,       fill_box,  write_output};

static const pp_canvas_metrics METRICS = {.pixel_size = {1.0 / COLUMN_WIDTH, 1.0 / LINE_HEIGHT},
                                          .aspect_ratio = (double)COLUMN_WIDTH / LINE_HEIGHT,
                                          .line_spacing = 0.5,
                                          .title_scale = 1.5,
                                          .margin = {9, 0},
                                          .panel_size = {88, 32},
                                          .min_panel_width = 31,
                                          .panels_per_row = 2,
                                          .max_label_count = PP_MAX_ROW_LABELS,
                                          .has_transparency = true};

pp_canvas *pp_create_svg_canvas(pp_task *task, pp_pool *pool) {
  svg_canvas *self = PP_ALLOCATE(pool, svg_canvas, 1);
  if (self)
    *self = (svg_canvas){.canvas = {&SVG_BACKEND, METRICS, task, pool},
                         .body = sqlite3_str_new(nullptr),
                         .closing_tag = ""};
  return (pp_canvas *)self;
}
