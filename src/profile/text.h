#pragma once

#include "output/text_layout.h"
#include "profile/report.h"

namespace footfall {

// Only its annotated functions, if it has any.
std::string profile_text(const ProfileReport& profile, const TextStyle& style);

std::string export_advice_text(const std::vector<ExportAdvice>& tables, const TextStyle& style);

}  // namespace footfall
