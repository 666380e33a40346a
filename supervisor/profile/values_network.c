/* The values of [network]. A wrong one can cut a rig off, so each is checked in full. */
#include <arpa/inet.h>
#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "supervisor/profile/values.h"

#define WIFI_NAME_MAX 32
#define PASSPHRASE_MIN 8
#define PASSPHRASE_MAX 63
#define RAW_KEY_DIGITS 64
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
/* An Ed25519 key, which is the shortest. */
#define PUBLIC_KEY_MIN 68

/* How many bits the IP address has, or 0 if it is none. */
static unsigned address_bits(const char *text, size_t length)
{
    CLEANUP(freep) char *address = xstrndup(text, length);
    struct in6_addr bytes;

    if (inet_pton(AF_INET, address, &bytes) == 1)
        return 32;
    return inet_pton(AF_INET6, address, &bytes) == 1 ? 128 : 0;
}

static int store(const struct value *value, void *member)
{
    text_replace(member, value->text);
    return 0;
}

static int parse_address(struct value *value, void *member, char **error)
{
    const char *slash = strchr(value->text, '/');

    if (strcasecmp(value->text, "dhcp") == 0) {
        text_replace(member, "dhcp");
        return 0;
    }
    if (!slash || slash[1 + strspn(slash + 1, "0123456789")])
        return value_refuse(value, error);

    unsigned long prefix = strtoul(slash + 1, NULL, 10);
    if (prefix == 0 || prefix > address_bits(value->text, (size_t)(slash - value->text)))
        return value_refuse(value, error);
    return store(value, member);
}

static int parse_gateway(struct value *value, void *member, char **error)
{
    if (address_bits(value->text, strlen(value->text)) == 0)
        return value_refuse(value, error);
    return store(value, member);
}

static int parse_servers(struct value *value, void *member, char **error)
{
    CLEANUP(freep) char *servers = NULL;

    for (const char *word = value->text; *word; word += strspn(word, ", \t")) {
        size_t length = strcspn(word, ", \t");

        if (address_bits(word, length) == 0)
            return value_refuse(value, error);
        text_append(&servers, "%s%.*s", servers ? " " : "", (int)length, word);
        word += length;
    }
    text_replace(member, servers);
    return 0;
}

static int parse_wifi_name(struct value *value, void *member, char **error)
{
    if (strlen(value->text) > WIFI_NAME_MAX)
        return value_refuse(value, error);
    return store(value, member);
}

static int parse_wifi_password(struct value *value, void *member, char **error)
{
    size_t length = strlen(value->text);
    bool is_raw =
        length == RAW_KEY_DIGITS && strspn(value->text, "0123456789abcdefABCDEF") == length;

    if (!is_raw && (length < PASSPHRASE_MIN || length > PASSPHRASE_MAX))
        return fail(error, -EINVAL, "Wi-Fi takes no password of this length; write %s",
                    value->type->form);
    return store(value, member);
}

/* The message never repeats the value, which may be a private key pasted by mistake. */
static int parse_ssh_key(struct value *value, void *member, char **error)
{
    const char *text = value->text;
    const char *key = text + strcspn(text, " \t");
    bool has_type =
        text_after(text, "ssh-") || text_after(text, "ecdsa-") || text_after(text, "sk-");

    key += strspn(key, " \t");

    size_t length = strcspn(key, " \t");
    if (!has_type || length < PUBLIC_KEY_MIN || length % 4 != 0 || strspn(key, BASE64) != length)
        return fail(error, -EINVAL, "this is not a whole public key; write %s", value->type->form);
    return store(value, member);
}

/* clang-format off */
const struct value_type value_address =
    {"dhcp, or an address and its prefix, such as 192.168.1.50/24", .parse = parse_address, freep};
const struct value_type value_gateway =
    {"an address, such as 192.168.1.1", .parse = parse_gateway, freep};
const struct value_type value_servers =
    {"addresses, such as 192.168.1.1", .parse = parse_servers, freep};
const struct value_type value_wifi_name =
    {"a name of up to 32 bytes", .parse = parse_wifi_name, freep};
const struct value_type value_wifi_password =
    {"8 to 63 characters", .parse = parse_wifi_password, freep};
const struct value_type value_ssh_key =
    {"the line in a .pub file, such as ssh-ed25519 AAAA...", .parse = parse_ssh_key, freep};
/* clang-format on */
