#include "likeness/pet_names.h"

#include "words/vocabulary.h"

namespace hashweave {
namespace {

constexpr std::string_view kNames =
    "robert bob bobby rob robbie bert roberto, william bill billy will willie liam guillermo "
    "wilhelm, richard dick rick ricky richie ricardo, james jim jimmy jamie, john jack johnny "
    "jon juan johann hans, margaret peggy maggie meg marge margie greta, elizabeth liz lizzie "
    "beth betty betsy eliza libby bess, katherine catherine kathryn kate katie kathy cathy "
    "kitty kay, edward ted teddy ned ed eddie eduardo, charles chuck charlie chas carlos, henry "
    "hank harry hal enrique heinrich, anthony tony antonio, michael mike mick mickey miguel "
    "misha mikhail, joseph joe joey jose pepe giuseppe, thomas tom tommy, david dave davy, "
    "stephen steven steve, andrew andy drew, alexander alex sasha sandy alejandro, nicholas "
    "nick nicky nikolai kolya, lawrence laurence larry, gerald jerry gerry, terence terry, "
    "francis frank francisco paco, frederick fred freddie fritz, daniel dan danny, benjamin ben "
    "benny, samuel sam sammy, kenneth ken kenny, ronald ron ronnie, donald don donnie, timothy "
    "tim timmy, jacob jake, nathaniel nathan nate, eugene gene, albert al bertie, arthur art "
    "artie, christopher chris kit, patrick pat paddy, peter pete pedro pierre, paul pablo "
    "paolo, george georgie jorge, zachary zach zack, gabriel gabe, mary molly polly mae maria, "
    "sarah sally sadie, ann anne annie nancy, dorothy dot dottie dolly, susan sue susie suzy, "
    "patricia patty trish tricia, deborah debbie deb, rebecca becky becca, jennifer jenny jen, "
    "victoria vicky tori, virginia ginny, barbara barbie babs, cynthia cindy, sandra alexandra, "
    "theresa teresa tess tessa, helen eleanor nell nellie ellie, amanda mandy, judith judy, "
    "jacqueline jackie, abigail abby, charlotte lottie, matilda tilly, vladimir volodya vova, "
    "dmitri dmitry dima, ivan vanya, natalia natasha, ekaterina katya, ";

struct Groups {
    Groups() {
        uint16_t group = 1;
        for (size_t start = 0, end; (end = kNames.find(' ', start)) != kNames.npos;
             start = end + 1) {
            const bool is_last = kNames[end - 1] == ',';
            names.add(kNames.substr(start, end - start - is_last));
            numbers.resize(names.size(), group);
            group += is_last;
        }
    }

    Vocabulary names;
    std::vector<uint16_t> numbers;
};

const Groups kGroups;

}  // namespace

uint16_t pet_name_group(std::string_view word) {
    const uint32_t name = kGroups.names.find(word);
    return name == Vocabulary::kAbsent ? 0 : kGroups.numbers[name];
}

}  // namespace hashweave
