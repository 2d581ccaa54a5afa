#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queries/capacity.h"
#include "tools/render/document.h"

namespace headroom {

// The phrases and sentences of a capacity report.

// "Memory" or "CPU".
std::string ResourceTitle(Resource resource);
Unit UnitOf(Resource resource);
// "12,345", or three digits of a small number.
std::string FormatFigure(std::optional<double> number);
// "1,234.50"
std::string FormatMoney(std::optional<double> cost);

// Each of these is empty when there is nothing to say.
std::string WasteSentence(const CapacityReport& report);
std::string AdviceSentence(const CapacityReport& report);
Sentence CommitmentSentence(const Commitment& commitment, Resource resource);
std::string PeakSentence(const CapacityReport& report, Resource resource);
Sentence UseForecastSentence(const CapacityReport& report, Resource resource);
Sentence AllocationForecastSentence(const CapacityReport& report, Resource resource);
std::string PackingSentence(const NodesNeeded& needed);
Sentence CoverageSentence(const CapacityReport& report);
std::string DescribeRisk(const Risk& risk);
Tone RiskTone(const Risk& risk);

// The few that matter, gravest first.
std::vector<Sentence> CapacityFindings(const CapacityReport& report);

}  // namespace headroom
