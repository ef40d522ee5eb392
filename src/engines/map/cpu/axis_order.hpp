#pragma once

#include "engines/map/job.hpp"

namespace restride::map::host {

/// The same job, with its axes in the order of its largest input's if the inputs are much more to
/// rearrange than the output. Only the CPU's plans take a job whose output's strides do not ascend.
Job in_cheapest_order(Job job);

}  // namespace restride::map::host
