/* Read by LeakSanitizer, in a build that has it. Mesa's software driver keeps a few bytes of each device. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libvulkan_lvp";
}
/* NOLINTEND(bugprone-reserved-identifier) */
