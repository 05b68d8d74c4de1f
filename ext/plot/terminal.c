/* The terminal backend: a grid of characters, with or without ANSI colors. */
#include "ext/plot/canvas.h"

#include <math.h>
#include <string.h>

constexpr size_t MAX_COLUMN_COUNT = 160;
constexpr int BRAILLE_BASE = 0x2800;
enum : uint8_t { LEFT = 1, RIGHT = 2, UP = 4, DOWN = 8 };

/* Indexed by pp_marker_shape. The first groups have the most distinct glyphs, for output without
 * color. */
static const uint_least32_t SHAPES[] = U"•·?●+△■×◇▼○▲□◆▽·░▒▓█";
static const uint_least32_t BOX_CHARACTERS[] = U" ───│┘└┴│┐┌┬│┤├┼"; /* indexed by direction_mask */
static const uint_least32_t EIGHTH_BLOCKS[] = U"▁▁▂▃▄▅▆▇█";
static const uint_least32_t ARROWS[3][4] = {U"↘↓↙", U"→ ←", U"↗↑↖"};

typedef struct character_cell {
  char text[12]; /* a character and its combining marks; empty for the second half of a wide one */
  uint8_t is_used, direction_mask, dot_mask, color;
} character_cell;

typedef struct terminal_canvas {
  pp_canvas canvas;
  bool has_color;
  size_t line_capacity, line_count;
  character_cell (*cells)[MAX_COLUMN_COUNT];
  character_cell discard_cell; /* receives out-of-bounds writes */
} terminal_canvas;

static character_cell *get_cell(pp_canvas *canvas, double x, double y) {
  terminal_canvas *self = (terminal_canvas *)canvas;
  self->discard_cell = (character_cell){};
  if (!(x >= 0 && x < fmin(canvas->width, MAX_COLUMN_COUNT) && y >= 0 && y < INT16_MAX))
    return &self->discard_cell;
  size_t line = (size_t)y;
  if (line >= self->line_capacity) {
    size_t line_capacity = 2 * line + 1;
    void *cells = pp_resize_memory(canvas->pool, self->cells, line_capacity, sizeof *self->cells);
    if (!cells)
      return &self->discard_cell;
    self->cells = cells;
    memset(self->cells + self->line_capacity, 0,
           (line_capacity - self->line_capacity) * sizeof *self->cells);
    self->line_capacity = line_capacity;
  }
  self->line_count = pp_max(self->line_count, line + 1);
  return &self->cells[line][(size_t)x];
}

/* Returns the nearest color of the 6 x 6 x 6 ANSI cube, or 0 (the default foreground) for gray. */
static uint8_t convert_to_ansi_color(uint32_t rgb) {
  unsigned cube_index = 0;
  for (int shift = 16; shift >= 0; shift -= 8) {
    unsigned channel = rgb >> shift & 0xff;
    cube_index = 6 * cube_index + (channel < 48 ? 0 : channel < 115 ? 1 : (channel - 35) / 40);
  }
  return cube_index % (36 + 6 + 1) ? (uint8_t)(16 + cube_index) : 0;
}

static void set_cell(character_cell *cell, uint32_t code_point, uint32_t rgb) {
  *cell = (character_cell){.is_used = true, .color = convert_to_ansi_color(rgb)};
  pp_encode_utf8(code_point, cell->text);
}

/* A Braille cell has 2 x 4 dots. Dots never overwrite other characters. */
static void draw_dot(pp_canvas *canvas, pp_point point) {
  static const uint8_t DOT_BITS[4][2] = {{1, 8}, {2, 16}, {4, 32}, {64, 128}};
  character_cell *cell = get_cell(canvas, point.x, point.y);
  if (cell->is_used && !cell->dot_mask)
    return;
  uint8_t dot_mask =
      cell->dot_mask | DOT_BITS[lround(floor(4 * point.y)) & 3][lround(floor(2 * point.x)) & 1];
  set_cell(cell, BRAILLE_BASE + dot_mask, 0);
  cell->dot_mask = dot_mask;
}

static void draw_text(pp_canvas *canvas, pp_point position, pp_anchor anchor, pp_font,
                      pp_text_run text_run) {
  double x = floor(position.x - (double)anchor * text_run.width / 2 + 0.5), previous_x = -1;
  x = fmax(0, fmin(x, canvas->width - text_run.width));
  for (const char *text = text_run.text, *end = text + strlen(text); text < end;) {
    uint32_t code_point = pp_decode_utf8(&text, end);
    double width = pp_get_display_width(code_point);
    if (width == 0) {
      character_cell *base_cell = get_cell(canvas, previous_x, position.y);
      if (strlen(base_cell->text) + 4 < sizeof base_cell->text)
        pp_encode_utf8(code_point, base_cell->text + strlen(base_cell->text));
      continue;
    }
    set_cell(get_cell(canvas, x, position.y), code_point, 0);
    if (width == 2)
      set_cell(get_cell(canvas, x + 1, position.y), 0, 0);
    previous_x = x;
    x += width;
  }
}

/* Terminal text cannot be rotated, so the title is drawn above the axis. */
static void draw_y_title(pp_canvas *canvas, pp_box area, pp_text_run title) {
  draw_text(canvas, (pp_point){area.left - 1, area.top - 0.5}, PP_ANCHOR_START, PP_FONT_BODY,
            title);
}

/* Draws a horizontal or vertical line, with junction characters where it crosses others. */
static void draw_orthogonal_line(pp_canvas *canvas, pp_point start, pp_point end,
                                 pp_line_style line_style) {
  bool is_horizontal = start.y == end.y;
  double minimum = is_horizontal ? fmin(start.x, end.x) : fmin(start.y, end.y);
  double maximum = is_horizontal ? fmax(start.x, end.x) : fmax(start.y, end.y);
  for (int i = (int)minimum; i < maximum; i++) {
    character_cell *cell =
        is_horizontal ? get_cell(canvas, i, start.y) : get_cell(canvas, start.x, i);
    int direction_mask = (minimum < i + 0.5 ? LEFT : 0) | (maximum > i + 0.5 ? RIGHT : 0);
    direction_mask = cell->direction_mask | (is_horizontal ? direction_mask : direction_mask * UP);
    set_cell(cell,
             line_style == PP_LINE_AXIS ? BOX_CHARACTERS[direction_mask]
             : is_horizontal            ? U'╌'
                                        : U'╎',
             0);
    cell->direction_mask = (uint8_t)direction_mask;
  }
}

static void draw_line(pp_canvas *canvas, pp_point start, pp_point end, pp_line_style line_style) {
  double delta_x = end.x - start.x, delta_y = end.y - start.y;
  if (line_style == PP_LINE_AXIS || line_style == PP_LINE_THRESHOLD ||
      line_style == PP_LINE_AXIS_BREAK) {
    draw_orthogonal_line(canvas, start, end, line_style);
  } else if (line_style == PP_LINE_LEADER) {
    uint32_t arrow = ARROWS[1 + (delta_y > 0) - (delta_y < 0)][1 + (delta_x > 0) - (delta_x < 0)];
    set_cell(get_cell(canvas, end.x, end.y), arrow, 0);
  } else if (line_style == PP_LINE_CURVE) {
    int step_count = (int)fmax(1, ceil(hypot(2 * delta_x, 4 * delta_y)));
    for (int i = 0; i < step_count; i++)
      draw_dot(canvas,
               (pp_point){start.x + delta_x * i / step_count, start.y + delta_y * i / step_count});
  }
}

static void draw_marker(pp_canvas *canvas, pp_point position, pp_marker_style style, double size) {
  if (style.shape == PP_DEFAULT_SHAPE && size < 1)
    draw_dot(canvas, position);
  else
    set_cell(get_cell(canvas, position.x, position.y), SHAPES[style.shape], style.rgb);
}

/* A bar in the default style ends in a partial block character. Other styles fill the cells whose
 * centers are inside `box`. */
static void fill_box(pp_canvas *canvas, pp_box box, pp_marker_style style) {
  for (int y = (int)box.top; y < box.bottom; y++)
    for (int x = (int)box.left; x < box.right; x++) {
      bool has_left = box.left <= x + 0.25 && box.right > x + 0.25;
      bool has_right = box.left <= x + 0.75 && box.right > x + 0.75;
      if (!has_left && !has_right)
        continue;
      uint32_t block = has_left != has_right ? (has_left ? U'▌' : U'▐')
                                             : EIGHTH_BLOCKS[lround(8 * fmin(1, y + 1 - box.top))];
      if (style.shape == PP_DEFAULT_SHAPE)
        set_cell(get_cell(canvas, x, y), block, style.rgb);
      else if (box.top <= y + 0.5 && box.bottom > y + 0.5)
        set_cell(get_cell(canvas, x, y), SHAPES[style.shape], style.rgb);
    }
}

static void print_line(const terminal_canvas *self, const character_cell *line,
                       sqlite3_str *output) {
  size_t length = MAX_COLUMN_COUNT;
  while (length && (!line[length - 1].is_used || line[length - 1].text[0] == ' '))
    length--;
  int color = 0;
  for (size_t x = 0; x < length; x++) {
    if (self->has_color && line[x].is_used && line[x].color != color) {
      color = line[x].color;
      sqlite3_str_appendf(output, color ? "\033[38;5;%dm" : "\033[0m", color);
    }
    sqlite3_str_appendall(output, line[x].is_used ? line[x].text : " ");
  }
  if (color)
    sqlite3_str_appendall(output, "\033[0m");
}

static pp_status write_output(pp_canvas *canvas, pp_text_run, sqlite3_str *output) {
  const terminal_canvas *self = (terminal_canvas *)canvas;
  for (size_t y = 0; y < self->line_count; y++) {
    sqlite3_str_appendall(output, y ? "\n" : "");
    print_line(self, self->cells[y], output);
  }
  return pp_check_allocations(canvas->pool);
}

static const pp_canvas_backend TERMINAL_BACKEND = {
    pp_get_display_width, draw_text, draw_y_title, draw_line, draw_marker, fill_box, write_output};

/* The shell's box and column modes wrap lines wider than 60 characters. */
static const pp_canvas_metrics METRICS = {.pixel_size = {1, 1},
                                          .aspect_ratio = 0.5,
                                          .axis_half_width = 0.5,
                                          .title_scale = 1,
                                          .margin = {6, 1},
                                          .panel_size = {60, 24},
                                          .min_panel_width = 18,
                                          .panels_per_row = 1,
                                          .max_label_count = 10};

pp_canvas *pp_create_terminal_canvas(pp_task *task, pp_pool *pool, bool has_color) {
  terminal_canvas *self = PP_ALLOCATE(pool, terminal_canvas, 1);
  if (self)
    *self = (terminal_canvas){.canvas = {&TERMINAL_BACKEND, METRICS, task, pool},
                              .has_color = has_color};
  return (pp_canvas *)self;
}
