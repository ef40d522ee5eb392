/* Sums rows of a table by group, transposes the result, and shows how an error is reported. */
#include <stdio.h>

#include "restride/restride.h"

int main() {
  float rows[3][2] = {{1, 2}, {10, 20}, {100, 200}};
  int32_t groups[3] = {1, 0, 1};
  float sums[2][2] = {};

  constexpr int64_t rows_shape[] = {3, 2};
  constexpr int64_t sums_shape[] = {2, 2};
  const restride_view src = {
      .data = rows, .dtype = RESTRIDE_FLOAT32, .rank = 2, .shape = rows_shape};
  const restride_view index = {
      .data = groups, .dtype = RESTRIDE_INT32, .rank = 1, .shape = rows_shape};
  const restride_view dst = {
      .data = sums, .dtype = RESTRIDE_FLOAT32, .rank = 2, .shape = sums_shape};
  const restride_operand values = {.array = &src};
  constexpr int64_t axes[] = {1, 0};

  if (restride_abi_version() != RESTRIDE_ABI_VERSION ||
      restride_index_reduce(&dst, 0, &index, values, RESTRIDE_SUM, nullptr, nullptr) !=
          RESTRIDE_OK ||
      restride_permute(&dst, &dst, axes, 2, nullptr) != RESTRIDE_OK) {
    fprintf(stderr, "failed: %s\n", restride_last_error());
    return 1;
  }
  printf("%g %g\n%g %g\n", sums[0][0], sums[0][1], sums[1][0], sums[1][1]);

  groups[2] = 7;
  const restride_status status =
      restride_index_reduce(&dst, 0, &index, values, RESTRIDE_SUM, nullptr, nullptr);
  printf("%s\n", restride_last_error());
  return status == RESTRIDE_INDEX_ERROR && sums[0][1] == 101 && sums[1][0] == 20 ? 0 : 1;
}
