#pragma once

#include <string>
#include <vector>

#include "queries/advice/advice.h"
#include "queries/advice/evidence.h"

namespace headroom {

Sizing ApplyPolicy(AdvicePolicy policy, const Evidence& evidence);

// Each policy has a file of its own. It sets the numbers for which the evidence is enough, and adds
// a clause for each to `reasons`.
using Reasons = std::vector<std::string>;
Sizing SizeAsHeadroom(const Evidence& evidence, Reasons& reasons);
Sizing SizeAsKrr(const Evidence& evidence, Reasons& reasons);
Sizing SizeAsVpa(const Evidence& evidence, Reasons& reasons);

// VPA's target for a p90 of `value`, before its floors: the end of the bucket, plus the margin.
double VpaTarget(double value, double first_bucket_size);

double CeilToMebibytes(double bytes);
double CeilToMillicores(double cores);
// "250m", "1.25 cores"
std::string CoresInWords(double cores);

}  // namespace headroom
