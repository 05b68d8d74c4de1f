/* Reads a container's CPU quota from Linux control groups, version 1 or 2. */
#include "core/platform/threads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int PATH_SIZE = 1024;

/* Returns the integer at `field_index` in the file's first line, or NAN if it is absent or not
 * positive. */
static double read_integer_field(const char *directory, const char *file_name, int field_index) {
  char path[2 * PATH_SIZE], line[64], *cursor = line;
  snprintf(path, sizeof path, "%s/%s", directory, file_name);
  FILE *file = fopen(path, "re");
  if (!file)
    return NAN;
  long long number = 0;
  if (fgets(line, sizeof line, file))
    for (int i = 0; i <= field_index; i++)
      number = strtoll(cursor, &cursor, 10);
  fclose(file);
  return number > 0 ? (double)number : (double)NAN;
}

static double read_directory_quota(const char *directory) {
  return fmin(read_integer_field(directory, "cpu.max", 0) /
                  read_integer_field(directory, "cpu.max", 1),
              read_integer_field(directory, "cpu.cfs_quota_us", 0) /
                  read_integer_field(directory, "cpu.cfs_period_us", 0));
}

/* In a container the group's directory may not exist, and its files are then in an ancestor
 * directory. */
static double read_hierarchy_quota(const char *mount_path, const char *hierarchy,
                                   const char *group) {
  char directory[PATH_SIZE];
  snprintf(directory, sizeof directory, "%s/%s%s", mount_path, hierarchy, group);
  double min_quota = INFINITY;
  for (char *end; (end = strrchr(directory, '/')) && strlen(directory) > strlen(mount_path);
       *end = 0)
    min_quota = fmin(min_quota, read_directory_quota(directory));
  return min_quota;
}

/* Lines read "4:cpu,cpuacct:/group" in version 1, and "0::/group" in version 2. */
double pp_read_cpu_quota(const char *membership_path, const char *mount_path) {
  double min_quota = INFINITY;
  FILE *file = fopen(membership_path, "re");
  if (!file)
    return min_quota;
  for (char line[PATH_SIZE]; fgets(line, sizeof line, file);) {
    char *newline = strchr(line, '\n');
    if (newline)
      *newline = 0;
    char *hierarchy = strchr(line, ':'), *group = hierarchy ? strchr(++hierarchy, ':') : nullptr;
    if (!group)
      continue;
    *group++ = 0;
    if (!*hierarchy || strstr(hierarchy, "cpu"))
      min_quota = fmin(min_quota, read_hierarchy_quota(mount_path, hierarchy, group));
  }
  fclose(file);
  return min_quota;
}
