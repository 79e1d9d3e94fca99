#pragma once

#include "output/text_layout.h"
#include "profile/report.h"

namespace footfall {

// If the profile has annotated functions, prints only the headline and those functions.
std::string profile_text(const ProfileReport& profile, const TextStyle& style);

std::string export_advice_text(const std::vector<ExportAdvice>& tables, const TextStyle& style);

}  // namespace footfall
