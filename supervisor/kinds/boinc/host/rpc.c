/* GUI RPC: XML messages that end with byte 3. */
#include "supervisor/kinds/boinc/host/rpc.h"

#include <errno.h>
#include <md5.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* Only one request is under way at a time, so the socket always has room for it. */
#define SEND_TIMEOUT_S 300
#define READ_SIZE 65536

/* A project's words reach us unescaped, so byte 3 alone could be one of them. */
static bool is_whole(const char *bytes, size_t size)
{
    static const char ending[] = "</boinc_gui_rpc_reply>\n\3";
    size_t length = sizeof(ending) - 1;

    return size >= length && memcmp(bytes + size - length, ending, length) == 0;
}

static int receive(const struct rpc *rpc, struct xml **ret)
{
    CLEANUP(freep) char *bytes = NULL;
    size_t size = 0;

    while (!is_whole(bytes, size)) {
        int r = rpc->wait(rpc->fd, rpc->userdata);
        if (r < 0)
            return r;
        bytes = xreallocarray(bytes, size + READ_SIZE, 1);

        ssize_t count = recv(rpc->fd, bytes + size, READ_SIZE, 0);
        if (count == 0)
            return -ECONNRESET;
        if (count < 0 && errno != EINTR)
            return -errno;
        size += (size_t)MAX(count, 0);
        if (size > XML_SIZE_MAX)
            return -EMSGSIZE;
    }
    return ret ? xml_parse(bytes, size - 1, ret, NULL) : 0;
}

int rpc_call(const struct rpc *rpc, const char *request, struct xml **ret)
{
    CLEANUP(freep)
    char *message = xasprintf("<boinc_gui_rpc_request>\n%s\n</boinc_gui_rpc_request>\n\3", request);

    int r = file_write_all(rpc->fd, message, strlen(message));
    return r < 0 ? r : receive(rpc, ret);
}

int rpc_act(const struct rpc *rpc, const char *call, const char *url, const char *key,
            const char *value)
{
    CLEANUP(freep) char *request = xasprintf("<%s>\n", call);

    xml_append(&request, "project_url", url);
    if (key)
        xml_append(&request, key, value);
    text_append(&request, "</%s>", call);
    return rpc_call(rpc, request, NULL);
}

static int log_in(const struct rpc *rpc, const char *password)
{
    CLEANUP(xml_freep) struct xml *challenge = NULL;
    CLEANUP(xml_freep) struct xml *answer = NULL;
    char hash[MD5_DIGEST_STRING_LENGTH];

    int r = rpc_call(rpc, "<auth1/>", &challenge);
    if (r < 0)
        return r;

    CLEANUP(freep) char *secret = xasprintf("%s%s", xml_text(challenge, "nonce"), password);
    MD5Data((const uint8_t *)secret, strlen(secret), hash);

    CLEANUP(freep) char *request =
        xasprintf("<auth2>\n<nonce_hash>%s</nonce_hash>\n</auth2>", hash);
    r = rpc_call(rpc, request, &answer);
    if (r < 0)
        return r;
    return xml_find(answer, "authorized") ? 0 : -EACCES;
}

int rpc_connect(struct rpc *rpc, const char *password)
{
    /* Relative, since a full path may be too long for a socket's. */
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "boinc_socket"};
    struct timeval timeout = {.tv_sec = SEND_TIMEOUT_S};
    CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return -errno;
    rpc->fd = TAKE_FD(fd);
    return log_in(rpc, password);
}
