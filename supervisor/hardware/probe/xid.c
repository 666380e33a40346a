/* Xid errors: what they mean, and finding them in the kernel log. */
#include "supervisor/hardware/probe/xid.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "supervisor/hardware/probe/sysfs.h"

#define REPEAT_USEC USEC_PER_MIN
#define RECORD_SIZE_MAX 8192
#define RECORDS_MAX 4096
#define XID_MARK "NVRM: Xid ("

static const struct {
    unsigned xid;
    const char *meaning;
} meanings[] = {
    {13, "a program faulted; if several do, lower the card's clocks"},
    {31, "a program used a bad address; if several do, lower the card's clocks"},
    {43, "a program faulted and was stopped"},
    {45, "work was cancelled after an earlier error or a kill"},
    {48, "the memory had an error that cannot be corrected"},
    {61, "the card's controller failed; reboot"},
    {62, "the card's controller halted; reboot"},
    {63, "a failing part of the memory was retired"},
    {64, "a failing part of the memory could not be retired"},
    {74, "an NVLink failed"},
    {79, "the card has fallen off the bus; check its riser and power"},
    {94, "the memory had an error, which touched one program"},
    {95, "the memory had an error, which touched every program; reboot"},
    {119, "the card's firmware does not answer; reboot"},
    {120, "the card's firmware failed; reboot"},
};

static bool is_repeat(struct pci_address pci, unsigned xid)
{
    static json_t *quiet_until;
    CLEANUP(freep) char *key = xasprintf("%s %u", pci_text(pci).text, xid);
    uint64_t now_usec = clock_now_usec();

    quiet_until = quiet_until ?: json_object();
    if (now_usec < (uint64_t)json_integer_value(json_object_get(quiet_until, key)))
        return true;
    json_object_set_new(quiet_until, key, json_integer(usec_add(now_usec, REPEAT_USEC)));
    return false;
}

void xid_add(json_t *events, struct pci_address pci, unsigned xid)
{
    const char *meaning = "see NVIDIA's list of Xid errors";

    if (is_repeat(pci, xid))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
        if (meanings[i].xid == xid)
            meaning = meanings[i].meaning;
    json_array_append_new(events, json_pack("{s:s, s:o}", "pci", pci_text(pci).text, "message",
                                            json_sprintf("Xid %u: %s", xid, meaning)));
}

/* "NVRM: Xid (PCI:0000:01:00): 79, pid=...". Older drivers leave out "PCI:". */
static void scan_records(json_t *events, const char *text)
{
    while ((text = strstr(text, XID_MARK))) {
        text += strlen(XID_MARK);
        text = text_after(text, "PCI:") ?: text;

        size_t length = strcspn(text, ")");
        CLEANUP(freep) char *address = xstrndup(text, length);
        const char *number = text_after(text + length, "): ");
        struct pci_address pci;

        if (number && pci_parse(address, &pci, NULL) == 0)
            xid_add(events, pci, strtoul(number, NULL, 10));
    }
}

static int open_kernel_log(void)
{
    CLEANUP(freep) char *path = sysfs_path("/dev/kmsg");
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd >= 0)
        lseek(fd, 0, SEEK_END);
    return fd;
}

void xid_read_kernel_log(json_t *events)
{
    static int fd = -1;
    char record[RECORD_SIZE_MAX + 1];

    if (fd < 0)
        fd = open_kernel_log();
    for (unsigned i = 0; fd >= 0 && i < RECORDS_MAX; i++) {
        ssize_t size = read(fd, record, RECORD_SIZE_MAX);

        /* EPIPE only says that some records were overwritten. */
        if (size < 0 && errno == EPIPE)
            continue;
        if (size <= 0)
            return;
        record[size] = '\0';
        scan_records(events, record);
    }
}
