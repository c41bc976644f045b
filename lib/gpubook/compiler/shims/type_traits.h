// Stands in for <type_traits> and <utility>.
#pragma once

#define GB_VALUE(name, ...)                                                  \
    template <class _T> struct name : bool_constant<(__VA_ARGS__)> {};       \
    template <class _T> inline constexpr bool name##_v = name<_T>::value;
#define GB_RELATION(name, ...)                                                   \
    template <class _T, class _U> struct name : bool_constant<(__VA_ARGS__)> {}; \
    template <class _T, class _U> inline constexpr bool name##_v = name<_T, _U>::value;
#define GB_TYPE(name, ...)                                            \
    template <class _T> struct name { using type = __VA_ARGS__; };    \
    template <class _T> using name##_t = typename name<_T>::type;
#define GB_WITHOUT(name, pattern) template <class _T> struct name<pattern> { using type = _T; };

namespace std {
using nullptr_t = decltype(nullptr);
template <class...> using void_t = void;
template <class _T> __host__ __device__ _T&& declval();

template <class _T, _T _Value> struct integral_constant {
    using value_type = _T;
    using type = integral_constant;
    static constexpr _T value = _Value;
    __host__ __device__ constexpr operator _T() const { return _Value; }
    __host__ __device__ constexpr _T operator()() const { return _Value; }
};
template <bool _Value> using bool_constant = integral_constant<bool, _Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <bool, class _T = void> struct enable_if {};
template <class _T> struct enable_if<true, _T> { using type = _T; };
template <bool _If, class _T = void> using enable_if_t = typename enable_if<_If, _T>::type;
template <bool, class _T, class _U> struct conditional { using type = _U; };
template <class _T, class _U> struct conditional<true, _T, _U> { using type = _T; };
template <bool _If, class _T, class _U> using conditional_t = typename conditional<_If, _T, _U>::type;
template <class _T, class _U> struct is_same : false_type {};
template <class _T> struct is_same<_T, _T> : true_type {};
template <class _T, class _U> inline constexpr bool is_same_v = is_same<_T, _U>::value;
template <class _T, class... _All> inline constexpr bool __is_one_of = (is_same_v<_T, _All> || ...);

GB_TYPE(type_identity, _T)
GB_TYPE(add_const, const _T)
GB_TYPE(remove_const, _T) GB_WITHOUT(remove_const, const _T)
GB_TYPE(remove_volatile, _T) GB_WITHOUT(remove_volatile, volatile _T)
GB_TYPE(remove_reference, _T) GB_WITHOUT(remove_reference, _T&) GB_WITHOUT(remove_reference, _T&&)
GB_TYPE(remove_pointer, _T) GB_WITHOUT(remove_pointer, _T*) GB_WITHOUT(remove_pointer, _T* const)
GB_WITHOUT(remove_pointer, _T* __restrict__) GB_WITHOUT(remove_pointer, _T* const __restrict__)
GB_TYPE(remove_extent, _T) GB_WITHOUT(remove_extent, _T[])
template <class _T, size_t _N> struct remove_extent<_T[_N]> { using type = _T; };
GB_TYPE(remove_cv, remove_const_t<remove_volatile_t<_T>>)
GB_TYPE(remove_cvref, remove_cv_t<remove_reference_t<_T>>)
GB_TYPE(add_pointer, remove_reference_t<_T>*)
GB_TYPE(underlying_type, __underlying_type(_T))

GB_VALUE(negation, !_T::value)
GB_VALUE(is_void, is_same_v<remove_cv_t<_T>, void>)
GB_VALUE(is_const, !is_same_v<remove_const_t<_T>, _T>)
GB_VALUE(is_volatile, !is_same_v<remove_volatile_t<_T>, _T>)
GB_VALUE(is_reference, !is_same_v<remove_reference_t<_T>, _T>)
GB_VALUE(is_pointer, !is_same_v<remove_pointer_t<remove_cv_t<_T>>, remove_cv_t<_T>>)
GB_VALUE(is_array, !is_same_v<remove_extent_t<_T>, _T>)
GB_VALUE(is_function, !is_const_v<const _T> && !is_reference_v<_T>)
GB_VALUE(is_floating_point, __is_one_of<remove_cv_t<_T>, float, double, long double>)
GB_VALUE(is_unsigned, __is_one_of<remove_cv_t<_T>, bool, unsigned char, unsigned short, unsigned, unsigned long,
                                  unsigned long long, char16_t, char32_t> || (is_same_v<remove_cv_t<_T>, char> && char(-1) > 0))
GB_VALUE(is_integral, is_unsigned_v<_T> || __is_one_of<remove_cv_t<_T>, char, signed char, short, int, long, long long, wchar_t>)
GB_VALUE(is_arithmetic, is_integral_v<_T> || is_floating_point_v<_T>)
GB_VALUE(is_signed, is_arithmetic_v<_T> && !is_unsigned_v<_T>)
GB_VALUE(is_enum, __is_enum(_T))
GB_VALUE(is_class, __is_class(_T))
GB_VALUE(is_union, __is_union(_T))
GB_VALUE(is_empty, __is_empty(_T))
GB_VALUE(is_pod, __is_pod(_T))
GB_VALUE(is_trivial, __is_trivial(_T))
GB_VALUE(is_standard_layout, __is_standard_layout(_T))
GB_VALUE(is_trivially_copyable, __is_trivially_copyable(_T))
GB_VALUE(is_default_constructible, __is_constructible(_T))
GB_VALUE(is_fundamental, is_arithmetic_v<_T> || is_void_v<_T>)
GB_VALUE(is_scalar, is_arithmetic_v<_T> || is_enum_v<_T> || is_pointer_v<_T>)
GB_RELATION(is_base_of, __is_base_of(_T, _U))
GB_RELATION(is_convertible, __is_convertible_to(_T, _U))

template <class _T, class... _Of> struct is_constructible : bool_constant<__is_constructible(_T, _Of...)> {};
template <class _T, class... _Of> inline constexpr bool is_constructible_v = is_constructible<_T, _Of...>::value;
template <class... _All> struct conjunction : bool_constant<(bool(_All::value) && ...)> {};
template <class... _All> inline constexpr bool conjunction_v = conjunction<_All...>::value;
template <class... _All> struct disjunction : bool_constant<(bool(_All::value) || ...)> {};
template <class... _All> inline constexpr bool disjunction_v = disjunction<_All...>::value;
template <class _T> struct alignment_of : integral_constant<size_t, alignof(_T)> {};
template <class _T> inline constexpr size_t alignment_of_v = alignof(_T);

template <class _T, class _1, class _2, class _4, class _Long, class _8>
using __as_wide = conditional_t<sizeof(_T) == 1, _1, conditional_t<sizeof(_T) == 2, _2, conditional_t<sizeof(_T) == 4, _4,
                  conditional_t<__is_one_of<remove_cv_t<_T>, long, unsigned long>, _Long, _8>>>>;
GB_TYPE(make_signed, __as_wide<_T, signed char, short, int, long, long long>)
GB_TYPE(make_unsigned, __as_wide<_T, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long>)
GB_TYPE(decay, conditional_t<is_array_v<remove_reference_t<_T>> || is_function_v<remove_reference_t<_T>>,
                             remove_extent_t<remove_reference_t<_T>>*, remove_cvref_t<_T>>)

template <class _T, class... _Rest> struct common_type { using type = decay_t<_T>; };
template <class _T, class _U, class... _Rest>
struct common_type<_T, _U, _Rest...> : common_type<decltype(true ? declval<_T>() : declval<_U>()), _Rest...> {};
template <class... _All> using common_type_t = typename common_type<_All...>::type;
template <class _F, class... _Of> struct invoke_result { using type = decltype(declval<_F>()(declval<_Of>()...)); };
template <class _F, class... _Of> using invoke_result_t = typename invoke_result<_F, _Of...>::type;

template <class _T, _T... _All> struct integer_sequence {
    __host__ __device__ static constexpr size_t size() { return sizeof...(_All); }
};
template <class _T, size_t _N, _T... _All> struct __count_to : __count_to<_T, _N - 1, _T(_N - 1), _All...> {};
template <class _T, _T... _All> struct __count_to<_T, 0, _All...> { using type = integer_sequence<_T, _All...>; };
template <class _T, _T _N> using make_integer_sequence = typename __count_to<_T, _N>::type;
template <size_t... _All> using index_sequence = integer_sequence<size_t, _All...>;
template <size_t _N> using make_index_sequence = make_integer_sequence<size_t, _N>;
}

#undef GB_VALUE
#undef GB_RELATION
#undef GB_TYPE
#undef GB_WITHOUT
