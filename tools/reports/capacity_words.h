#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queries/capacity/capacity.h"
#include "tools/render/document.h"
#include "tools/reports/prices.h"

namespace headroom {

// The phrases and sentences of a capacity report.

// "Memory" or "CPU".
std::string ResourceTitle(Resource resource);
Unit UnitOf(Resource resource);
// "2Gi" or "1.5 cores"
std::string AmountWords(std::optional<double> amount, Resource resource);

// Each of these is empty when there is nothing to say.
std::string WasteSentence(const CapacityReport& report);
std::string AdviceSentence(const CapacityReport& report);
Sentence CommitmentSentence(const Commitment& commitment, Resource resource);
std::string PeakSentence(const CapacityReport& report, Resource resource);
Sentence CoverageSentence(const CapacityReport& report);
std::string DescribeRisk(const Risk& risk);
const char* UrgencyName(Risk::Urgency urgency);
std::string RiskTitle(const Risk& risk);
Tone RiskTone(const Risk& risk);

// The few that matter, gravest first.
std::vector<Sentence> CapacityFindings(const CapacityReport& report);

}  // namespace headroom
