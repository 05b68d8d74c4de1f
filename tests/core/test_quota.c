/* CPU quotas, read from fixture copies of the Linux cgroup files. */
#include "core/platform/threads.h"
#include "tests/support/check.h"

#include <stdio.h>

static double read_fixture_quota(const char *group) {
  char membership_path[100];
  snprintf(membership_path, sizeof membership_path, "tests/fixtures/cgroup/%s.txt", group);
  return pp_read_cpu_quota(membership_path, "tests/fixtures/cgroup");
}

TEST(lower_parent_quota_takes_precedence) {
  assert_near(read_fixture_quota("nested"), 1.5, 0);
}

TEST(cgroup_v1_container_quota_is_read_from_root) {
  assert_near(read_fixture_quota("docker"), 4, 0);
}

TEST(missing_quota_is_infinite) {
  assert_true(isinf(read_fixture_quota("free")));
  assert_true(isinf(read_fixture_quota("missing")));
}
